// `starts` has the offsets of a, b and c for each matrix of the batch. Sums wrap.
kernel void integer_product(global const T* a, global const T* b, global T* c, global const long* starts, long rows,
                            long columns, long depth, RANGE) {
  const long column = get_global_id(0), row = get_global_id(1), matrix = get_global_id(2);
  if (column >= columns) return;
  a += starts[3 * matrix] + row * depth;
  b += starts[3 * matrix + 1] + column;
  c += (matrix * rows + row) * columns + column;
  ulong sum = range_first == 0 ? 0 : *c;
  for (long k = range_first; k < range_end; ++k) sum += (ulong)a[k] * (ulong)b[k * columns];
  *c = sum;
}
