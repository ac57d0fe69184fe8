// `starts` has the offsets of a and b for each matrix of the batch. Sums wrap.
kernel void integer_product(global const T* a, global const T* b, global T* c, global const long* starts, long rows,
                            long columns, long depth) {
  const long column = get_global_id(0), row = get_global_id(1), matrix = get_global_id(2);
  if (column >= columns) return;
  a += starts[2 * matrix] + row * depth;
  b += starts[2 * matrix + 1] + column;
  ulong sum = 0;
  for (long k = 0; k < depth; ++k) sum += (ulong)a[k] * (ulong)b[k * columns];
  c[(matrix * rows + row) * columns + column] = sum;
}
