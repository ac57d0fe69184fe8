fn run(id: i32) {
  let span = span_of(id);
  let window = window_at(span.row);
  let taps = window.taps;
  for (var channel = span.first; channel < span.end; channel++) {
    var total = bias(window.plane % u.biases);
    for (var d = 0; d < taps.x; d++) {
      for (var h = 0; h < taps.y; h++) {
        for (var w = 0; w < taps.z; w++) { total += term(x(tap_at(window, d, h, w) + channel)); }
      }
    }
    set_y(span.row * u.columns + channel, finished(total, f32(taps.x * taps.y * taps.z), window.padded));
  }
}
