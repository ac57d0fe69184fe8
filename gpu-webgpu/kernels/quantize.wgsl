fn run(id: i32) {
  let span = span_of(id);
  for (var i = span.first; i < span.end; i++) {
    let parameter = parameter_of(span.row, i);
    let zero = f32(bitcast<i32>(zeros(parameter * u.zero_step).x));
    let steps = rounded(ratio(rounded(x(span.row * u.columns + i)), rounded(scales(parameter * u.scale_step))));
    let number = select(clamp(round(steps) + zero, u.lowest, u.highest), u.lowest, is_nan(steps));
    set_y(span.row * u.columns + i, i32(number));
  }
}
