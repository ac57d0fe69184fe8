// Into integers of 32 bits, which must hold them.
fn run(id: i32) {
  set_y(id, x(id));
  if !is_equal(y(id), x(id)) { fail(); }
}
