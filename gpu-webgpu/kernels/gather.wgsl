fn run(id: i32) {
  let span = span_of(id);
  let at = locate(u.walk, span.row);
  let offset = address(at.y);
  if offset < 0 { return; }
  for (var i = span.first; i < span.end; i++) { set_y(span.row * u.columns + i, x(at.x + offset + i)); }
}
