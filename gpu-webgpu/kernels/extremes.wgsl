// An invocation takes a line. Between ranges, y has the best place so far.
fn run(id: i32) {
  let start = id / u.inner * u.length * u.inner + id % u.inner;
  var found = select(y(id), 0, u.range_first == 0);
  var best = x(start + found * u.inner);
  for (var i = u.range_first; i < u.range_end; i++) {
    let value = x(start + i * u.inner);
    if select(is_below(value, best), is_below(best, value), u.largest != 0) || (u.last != 0 && is_level(value, best)) {
      best = value;
      found = i;
    }
  }
  set_y(id, found);
}
