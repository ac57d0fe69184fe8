// The window of one place in a result of [planes, depth, height, width], whose axes each have a gpu::Reach.
struct Window { plane: i32, start: i32, taps: vec3<i32>, padded: f32 }

fn window_at(place: i32) -> Window {
  let row = place / u.width;
  let plane = row / u.height / u.depth;
  let deep = table3(u.depth_reach + 3 * (row / u.height % u.depth));
  let high = table3(u.height_reach + 3 * (row % u.height));
  let wide = table3(u.width_reach + 3 * (place % u.width));
  return Window(plane, plane * u.plane_size + deep.x + high.x + wide.x, vec3(deep.y, high.y, wide.y),
                f32(deep.z) * f32(high.z) * f32(wide.z));
}

fn tap_at(window: Window, d: i32, h: i32, w: i32) -> i32 {
  return window.start + d * u.depth_step + h * u.height_step + w * u.width_step;
}
