// Reads a gpu::Quantization. `steps` has its bits, usual zero, block, column stride, block stride and zero pitch.

// Of the number that starts in `low`, and ends in `high`.
fn number_in(low: i32, high: i32, shift: u32) -> f32 {
  let spare = 32u - u32(table[u.steps]);
  let top = ((low | (high << 8u)) >> shift) << spare;
  return select(f32(bitcast<u32>(top) >> spare), f32(top >> spare), u.is_signed != 0);
}

// The byte in which a number starts, and its first bit there.
fn bit_place(index: i32) -> vec2<i32> {
  let bit = index % 8 * table[u.steps];
  return vec2(index / 8 * table[u.steps] + bit / 8, bit % 8);
}

// The byte in which that number ends.
fn last_byte(place: vec2<i32>) -> i32 { return place.x + (place.y + table[u.steps] - 1) / 8; }

fn factor_element(at: i32, row: i32, column: i32) -> f32 {
  let steps = table4(u.steps + 2);
  let block = row / steps.x;
  let parameter = column * steps.y + block * steps.z;
  var zero = select(f32(table[u.steps + 1]), real_zeros(parameter), has_real_zeros);
  if has_zeros {
    let place = select(bit_place(parameter), bit_place(block) + vec2(column * (steps.w / 8), 0), steps.w != 0);
    zero = number_in(zeros(place.x), zeros(last_byte(place)), u32(place.y));
  }
  let place = bit_place(at);
  return (number_in(numbers(place.x), numbers(last_byte(place)), u32(place.y)) - zero) * scales(parameter);
}
