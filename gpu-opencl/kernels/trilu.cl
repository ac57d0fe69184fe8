kernel void trilu(global const T* x, global T* y, long count, long rows, long columns, long diagonal, long upper) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const long above = i % columns - i / columns % rows;
  y[i] = (upper ? above >= diagonal : above <= diagonal) ? x[i] : 0;
}
