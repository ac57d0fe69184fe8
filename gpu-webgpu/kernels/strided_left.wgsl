// Four elements of a run of the left factor, with zeros beyond its end.
fn left(start: i32, k: i32) -> Quad {
  let places = k + vec4(0, 1, 2, 3);
  let at = start + min(places, vec4(u.run_length - 1)) * u.element_stride;
  return select(Quad(), Quad(a(at.x), a(at.y), a(at.z), a(at.w)), places < vec4(u.run_length));
}
