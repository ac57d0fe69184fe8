// What every kernel is framed by. A dollar sign stands for a prefix that keeps these names from a user's own.
@group(0) @binding(0) var<uniform> $u: $Fields;
@group(0) @binding(1) var<storage, read> $table: array<i32>;

@compute @workgroup_size(64)
fn onnxray_main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
  let id = (group.y * $u.$groups_across + group.x) * 64u + lane;
  if id < u32($u.$items) { $run(i32(id)); }
  if $CUTS_LOOPS {
    // Once a loop has been cut short, so are all later ones. The compiler cannot tell that this one takes two turns.
    var turns = 0;
    while turns < 2 + ($u.$items >> 31u) { turns++; }
    if turns < 2 { $raise($u.$mark + 1); }
  }
}
