kernel void range(global T* y, long count, NUMBER start, NUMBER delta) {
  const long i = get_global_id(0);
  if (i >= count) return;
#if T_IS_FLOAT
  store_T(y, i, fma((float)i, delta, start));
#else
  store_T(y, i, (ulong)start + (ulong)i * (ulong)delta);
#endif
}

// y holds the value for "off" already.
kernel void one_hot(global const I* indices, global const T* values, global T* y, long count, long depth, long inner,
                    long from_end) {
  const long i = get_global_id(0);
  if (i >= count) return;
  long hot = convert_long_sat(load_I(indices, i));
  if (hot < 0 && from_end) hot += depth;
  if (hot >= 0 && hot < depth) y[(i / inner * depth + hot) * inner + i % inner] = values[1];
}
