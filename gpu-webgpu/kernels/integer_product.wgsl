// `starts` has the offsets of a, b and c for each matrix of the batch.
fn run(id: i32) {
  let column = id % u.columns;
  let row = id / u.columns % u.rows;
  let start = table3(u.starts + 3 * (id / u.columns / u.rows));
  let at = start.z + row * u.columns + column;
  var sum = select(c(at), Whole(), u.range_first == 0);
  for (var k = u.range_first; k < u.range_end; k++) {
    sum = plus(sum, times(a(start.x + row * u.depth + k), b(start.y + k * u.columns + column)));
  }
  set_c(at, sum);
}
