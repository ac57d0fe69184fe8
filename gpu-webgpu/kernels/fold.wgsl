// From [outer, length, inner] to [outer, parts, inner]. The parts take turns at the elements, so that neighbouring
// invocations read neighbouring ones.
fn run(id: i32) {
  let outer = id / u.inner / u.parts;
  let inner = id % u.inner;
  let center = centers(outer * u.inner + inner);
  var total = neutral();
  for (var i = id / u.inner % u.parts; i < u.length; i += u.parts) {
    let element = x((outer * u.length + i) * u.inner + inner);
    total = combined(total, select(element, mapped(centered(element, center), u.p), u.maps != 0));
  }
  if u.finishes != 0 { total = finished(total, counted(u.count), u.p); }
  set_y(id, total);
}
