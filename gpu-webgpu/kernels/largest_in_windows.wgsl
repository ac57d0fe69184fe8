fn run(id: i32) {
  let span = span_of(id);
  let window = window_at(span.row);
  let taps = window.taps;
  for (var channel = span.first; channel < span.end; channel++) {
    var best = u.lowest;
    var found = -1;
    for (var d = 0; d < taps.x; d++) {
      for (var h = 0; h < taps.y; h++) {
        for (var w = 0; w < taps.z; w++) {
          let at = tap_at(window, d, h, w) + channel;
          let value = x(at);
          let wins = (found < 0) | (value > best) | is_nan(best);
          best = select(best, value, wins);
          found = select(found, at, wins);
        }
      }
    }
    set_y(span.row * u.columns + channel, best);
    if has_indices && u.reverses != 0 && found >= 0 {
      let image = table3(u.image);
      let row = found / image.z;
      found = window.plane * u.plane_size + (found % image.z * image.y + row % image.y) * image.x + row / image.y % image.x;
    }
    set_indices(span.row * u.columns + channel, found);
  }
}
