// A gpu::Tiling times panels (panels.wgsl). An invocation keeps a tile of REPEATS rows by 8 columns in registers.
alias Quad = vec4<Number>;

fn row_start(row: i32) -> i32 {
  let own = u32(min(row, u.rows - 1));
  let line = own / u32(u.width);
  let image = line / u32(u.height);
  return i32(image) * u.image_stride + i32(line - image * u32(u.height)) * u.line_stride +
         i32(own - line * u32(u.width)) * u.place_stride;
}

fn run(id: i32) {
  let panel = id % u.panel_count;
  let top = id / u.panel_count % u.tiles * REPEATS;
  let member = table4(u.members + id / u.panel_count / u.tiles * 4);
  let start# = member.x + row_start(top + #);
  var low# = Quad();
  var high# = Quad();
  var at = (member.y * u.panel_count + panel) * u.run_count * ((u.run_length + 3) / 4 * 8);
  for (var number = 0; number < u.run_count; number++) {
    let offset = table[u.runs + number];
    for (var k = 0; k < u.run_length; k += 4) {
      let a# = left(start# + offset, k);
      var first = panels(at);
      var second = panels(at + 1);
      low# += a#.x * first; high# += a#.x * second;
      first = panels(at + 2);
      second = panels(at + 3);
      low# += a#.y * first; high# += a#.y * second;
      first = panels(at + 4);
      second = panels(at + 5);
      low# += a#.z * first; high# += a#.z * second;
      first = panels(at + 6);
      second = panels(at + 7);
      low# += a#.w * first; high# += a#.w * second;
      at += 8;
    }
  }

  var sums: array<Quad, 2 * REPEATS>;
  sums[#] = low#; sums[REPEATS + #] = high#;
  let y_strides = table3(u.result_strides);
  let addend_strides = table3(u.addend_strides);
  let places = u32(u.height * u.width);
  for (var side = 0; side < 2; side++) {
    let first = u.first_column + panel * 8 + side * 4;
    let count = u.end_column - first;
    if count <= 0 { break; }
    let own = member.w + min(first + vec4(0, 1, 2, 3), vec4(u.end_column - 1));
    var factors = Quad(Number(u.alpha));
    if has_scale { factors *= Quad(scale(own.x), scale(own.y), scale(own.z), scale(own.w)); }
    let terms = Quad(shift(own.x), shift(own.y), shift(own.z), shift(own.w));
    for (var row = top; row < min(top + REPEATS, u.rows); row++) {
      let image = u32(row) / places;
      let index = vec3(i32(image), row - i32(image * places), first);
      var values = sums[side * REPEATS + row - top] * factors + terms;
      if has_addend {
        let other = member.z + dot(index, addend_strides) + min(vec4(0, 1, 2, 3), vec4(count - 1)) * addend_strides.z;
        values += Number(u.beta) * Quad(addend(other.x), addend(other.y), addend(other.z), addend(other.w));
      }
      let place = member.z + dot(index, y_strides);
      set_y(place, activated(values.x));
      if count > 1 { set_y(place + y_strides.z, activated(values.y)); }
      if count > 2 { set_y(place + 2 * y_strides.z, activated(values.z)); }
      if count > 3 { set_y(place + 3 * y_strides.z, activated(values.w)); }
    }
  }
}
