fn run(id: i32) {
  let span = span_of(id);
  let at = locate(u.walk, span.row).xy + vec2(u.x_start, u.y_start);
  for (var i = span.first; i < span.end; i++) { set_y(at.y + i * u.y_step, x(at.x + i * u.x_step)); }
}
