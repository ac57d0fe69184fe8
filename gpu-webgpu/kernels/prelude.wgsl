// Ends the run with the message of the call's fault. The kernel itself goes on.
fn fail() { raise(u.mark); }

fn table4(at: i32) -> vec4<i32> { return vec4(table[at], table[at + 1], table[at + 2], table[at + 3]); }
fn table3(at: i32) -> vec3<i32> { return vec3(table[at], table[at + 1], table[at + 2]); }

// The offsets of index number `number` of a gpu::Walk, in each of its tensors.
fn locate(walk: i32, number: i32) -> vec4<i32> {
  var at = vec4(0);
  var rest = u32(number);
  for (var axis = 0; axis < table[walk]; axis++) {
    let entry = walk + 1 + 5 * axis;
    let size = u32(table[entry]);
    let outer = rest / size;
    at += i32(rest - outer * size) * table4(entry + 1);
    rest = outer;
  }
  return at;
}
