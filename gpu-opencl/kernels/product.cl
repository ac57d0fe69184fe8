kernel void product(global const A* a, global const B* b, global C* c, global const long* starts, long columns, long depth,
                    long a_row, long a_column, long b_row, long b_column, long c_row, float alpha) {
  const long n = get_global_id(0), m = get_global_id(1);
  if (n >= columns) return;
  starts += 3 * get_global_id(2);
  float sum = 0;
  for (long k = 0; k < depth; ++k)
    sum += load_A(a, starts[0] + m * a_row + k * a_column) * load_B(b, starts[1] + k * b_row + n * b_column);
  store_C(c, starts[2] + m * c_row + n, alpha * sum);
}
