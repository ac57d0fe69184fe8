kernel void convert(global const X* x, global Y* y, long count) {
  const long i = get_global_id(0);
  if (i < count) store_Y(y, i, load_X(x, i));
}
