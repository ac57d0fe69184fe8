// c[row][column] = alpha * the dot product of a row of a and a row of b. A work item takes `span` columns of one row.
// `starts` has the offsets of a, b and c for each matrix of the batch.
kernel void dot_products(global const A* a, global const B* b, global float* c, global const long* starts, long columns,
                         long depth, long a_row, long b_row, long c_row, float alpha, long span) {
  starts += 3 * get_global_id(2);
  a += starts[0] + get_global_id(1) * a_row;
  c += starts[2] + get_global_id(1) * c_row;
  for (long column = get_global_id(0) * span, end = min(column + span, columns); column < end; ++column) {
    global const B* own = b + starts[1] + column * b_row;
    float16 sums = 0;
    long k = 0;
    _Pragma("nounroll") for (; k + 16 <= depth; k += 16) sums += load16_A(a, k) * load16_B(own, k);
    const float8 eight = sums.lo + sums.hi;
    const float4 four = eight.lo + eight.hi;
    float total = (four.s0 + four.s2) + (four.s1 + four.s3);
    _Pragma("clang loop unroll(disable) vectorize(disable)") for (; k < depth; ++k)
      total += load_A(a, k) * load_B(own, k);
    c[column] = alpha * total;
  }
}
