// Each axis is a table of its size, places, taps, stride, dilation and first padding. The weights are [taps, channels].
fn run(id: i32) {
  let span = span_of(id);
  let down = table4(u.down);
  let across = table4(u.across);
  let line = span.row / across.y;
  let image = line / down.y;
  let top = line % down.y * down.w - table[u.down + 5];
  let left = span.row % across.y * across.w - table[u.across + 5];
  let dilation = vec2(table[u.down + 4], table[u.across + 4]);
  for (var channel = span.first; channel < span.end; channel++) {
    var sum = 0.0;
    for (var i = 0; i < down.z; i++) {
      let row = top + i * dilation.x;
      for (var j = 0; j < across.z; j++) {
        let column = left + j * dilation.y;
        if (u32(row) < u32(down.x)) & (u32(column) < u32(across.x)) {
          sum += x(((image * down.x + row) * across.x + column) * u.columns + channel) *
                 weights((i * across.z + j) * u.columns + channel);
        }
      }
    }
    let at = image * u.image_stride + span.row % (down.y * across.y) * u.place_stride + channel * u.column_stride;
    sum = sum * u.alpha * select(1.0, scale(channel), has_scale) + shift(channel);
    set_y(at, activated(sum + u.beta * addend(at)));
  }
}
