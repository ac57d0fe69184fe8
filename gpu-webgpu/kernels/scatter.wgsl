// An invocation takes one element of the blocks that may be the same, in their order.
fn run(id: i32) {
  let at = locate(u.walk, id / u.length);
  let i = id % u.length;
  for (var turn = u.range_first; turn < u.range_end; turn++) {
    let offset = address(at.y + turn * u.index_step);
    if offset < 0 { return; }
    let place = at.x + offset + i;
    set_y(place, combined(y(place), updates((at.z + turn * u.update_step) * u.length + i)));
  }
}
