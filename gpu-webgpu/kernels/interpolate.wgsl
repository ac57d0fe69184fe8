// Resizes [outer, old_length, columns] to [outer, length, columns], by an ops::ResizeTaps.
fn run(id: i32) {
  let span = span_of(id);
  let first = span.row % u.length * u.width;
  let start = span.row / u.length * u.old_length;
  for (var i = span.first; i < span.end; i++) {
    var total = 0.0;
    for (var tap = first; tap < first + u.width; tap++) {
      // A weight of 0 must not bring in an infinity that lies next to the element.
      let weight = weights(tap);
      total += select(0.0, weight * x((start + table[u.indices + tap]) * u.columns + i), weight != 0.0);
    }
    set_y(span.row * u.columns + i, rounded(total));
  }
}
