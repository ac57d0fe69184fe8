// Puts gpu::RightFactors into panels: [factor, panel, run, element of the run, 8 columns]. An invocation writes 4 columns.
fn run(id: i32) {
  let sizes = table4(u.layout_of_factors);  // the first column, all columns, the left factor's run, and their own
  let strides = table3(u.layout_of_factors + 4);  // of a run, a row and a column
  let padded = (sizes.z + 3) / 4 * 4;
  let element = id / 2 % padded;
  let run_number = id / 2 / padded;
  let panel = run_number / u.run_count;
  let factor = panel / u.panel_count;
  let first = sizes.x + panel % u.panel_count * 8 + id % 2 * 4;
  let row = run_number % u.run_count * sizes.z + element;
  let start = table[u.starts + factor] + row / sizes.w * strides.x + row % sizes.w * strides.y;
  var quad = vec4<Number>();
  for (var n = 0; n < 4; n++) {
    let column = first + n;
    if element < sizes.z && column < sizes.y {
      quad[n] = factor_element(start + column * strides.z, row, factor * sizes.y + column);
    }
  }
  set_panels(id, quad);
}
