// The walk locates a head in x, y and `positions`, and has what to add to its position.
fn run(id: i32) {
  let span = span_of(id);
  let at = locate(u.walk, span.row) + vec4(u.x_start, u.y_start, 0, 0);
  let given = positions(at.z);
  if given < 0 || given >= u.table_rows - at.w {
    fail();
    return;
  }
  let row = (given + at.w) * u.table_width;
  let is_interleaved = u.interleaved != 0;
  for (var i = span.first; i < span.end; i++) {
    var value = x(at.x + i);
    if i < 2 * u.pairs {
      let is_second = select(i >= u.pairs, (i & 1) != 0, is_interleaved);
      let pair = select(select(i, i - u.pairs, is_second), i >> 1u, is_interleaved);
      let other = x(at.x + select(select(i + u.pairs, pair, is_second), i ^ 1, is_interleaved));
      value = cosines(row + pair) * value + sines(row + pair) * select(-other, other, is_second);
    }
    set_y(at.y + i, value);
  }
}
