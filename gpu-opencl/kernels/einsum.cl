// Dense matrices, one after another. Sums wrap, so the sign of T does not matter.
kernel void multiply_integers(global const T* a, global const T* b, global T* c, long count, long rows, long columns,
                              long depth) {
  const long i = get_global_id(0);
  if (i >= count) return;
  a += i / columns * depth;
  b += i / columns / rows * depth * columns + i % columns;
  ulong total = 0;
  for (long k = 0; k < depth; ++k) total += (ulong)a[k] * b[k * columns];
  c[i] = total;
}
