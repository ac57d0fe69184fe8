// Joins `radix` transforms of `done` samples each into one. `roots` has the `length` roots of unity.
kernel void fourier_pass(global const float* x, global float* y, global const float* roots, long count, long length,
                         long done, long radix, RANGE) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const long bin = i % length, joined = done * radix;
  const long first = i - bin + bin / joined * done + bin % done, gap = length / radix;
  const long turn = bin % joined * (length / joined);
  float2 total = range_first == 0 ? (float2)0 : vload2(i, y);
  long root = range_first * turn % length;
  for (long part = range_first; part < range_end; ++part, root += turn - (root + turn < length ? 0 : length)) {
    const float2 a = vload2(first + part * gap, x), b = vload2(root, roots);
    total += (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
  }
  vstore2(total, i, y);
}
