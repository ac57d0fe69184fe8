fn scaled_linear(id: vec3<i32>, scale: f32, k: i32, m: i32) {
  var sum = B[id.y];
  for (var i = 0; i < k; i++) { sum += X[id.x * k + i] * W[i * m + id.y]; }
  Y[id.x * m + id.y] = scale * sum;
}
