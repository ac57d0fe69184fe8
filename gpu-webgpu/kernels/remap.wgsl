// For each axis, the last one first, the table has its size and then the offset in x for each index, or -1.
fn run(id: i32) {
  let span = span_of(id);
  var axis = u.axes;
  var rest = span.row;
  var start = 0;
  var is_inside = true;
  for (var next = 1; next < u.rank; next++) {
    axis += table[axis] + 1;
    let offset = table[axis + 1 + rest % table[axis]];
    rest /= table[axis];
    is_inside = is_inside && offset >= 0;
    start += offset;
  }
  for (var i = span.first; i < span.end; i++) {
    let offset = table[u.axes + 1 + i];
    var value = filler(0);
    if is_inside && offset >= 0 { value = x(start + offset); }
    set_y(span.row * u.columns + i, value);
  }
}
