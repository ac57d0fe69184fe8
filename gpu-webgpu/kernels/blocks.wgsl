// The offset that the tuple of indices at `at` stands for. One that is out of range fails, and gives -1.
fn address(at: i32) -> i32 {
  var offset = 0;
  for (var entry = 0; entry < u.width; entry++) {
    let index = indices(at + entry);
    let size = table[u.limits + 2 * entry];
    if index < -size || index >= size {
      fail();
      return -1;
    }
    offset += select(index, index + size, index < 0) * table[u.limits + 2 * entry + 1];
  }
  return offset;
}
