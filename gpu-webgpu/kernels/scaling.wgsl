// Which parameters an element of [outer, length, columns] has, as a gpu::Scaling says.
fn parameter_of(row: i32, column: i32) -> i32 {
  if u.block == 0 { return row % u.length; }
  return (row / u.length * ((u.length - 1) / u.block + 1) + row % u.length / u.block) * u.columns + column;
}
