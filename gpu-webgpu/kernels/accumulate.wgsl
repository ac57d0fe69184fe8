// An invocation takes a line, and carries its total from one range to the next.
fn run(id: i32) {
  let first = id / u.inner * u.length * u.inner + id % u.inner;
  var total = select(carried(id), start(), u.range_first == 0);
  for (var i = u.range_first; i < u.range_end; i++) {
    let at = first + select(i, u.length - 1 - i, u.reverse != 0) * u.inner;
    let before = total;
    total = next(total, x(at));
    set_y(at, shown(select(total, before, u.exclusive != 0)));
  }
  set_carried(id, total);
}
