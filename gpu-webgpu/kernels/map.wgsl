// Any element-wise formula. The table has an offset for the result and for each input, and then for each axis, the
// innermost first, its size and their strides.
fn run(id: i32) {
  let span = span_of(id);
  var at: array<i32, REPEATS>;
  let step# = table[u.starts + REPEATS + 1 + #];
  at[#] = table[u.starts + #] + span.first * step#;
  var rest = u32(span.row);
  for (var axis = 1; axis < u.rank; axis++) {
    let entry = u.starts + REPEATS + axis * (REPEATS + 1);
    let size = u32(table[entry]);
    let outer = rest / size;
    at[#] += i32(rest - outer * size) * table[entry + 1 + #];
    rest = outer;
  }
  for (var i = span.first; i < span.end; i++) {
    element(at);
    at[#] += step#;
  }
}
