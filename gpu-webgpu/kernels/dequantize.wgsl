// Floats of a few bits are codes, and `values` has what each stands for.
fn run(id: i32) {
  let span = span_of(id);
  for (var i = span.first; i < span.end; i++) {
    let parameter = parameter_of(span.row, i);
    let number = x(span.row * u.columns + i);
    let zero = zeros(parameter * u.zero_step);
    var steps = real(minus(number, zero));
    if has_values { steps = values(i32(number.x)) - select(0.0, values(i32(zero.x)), has_zeros); }
    set_y(span.row * u.columns + i, steps * scales(parameter * u.scale_step));
  }
}
