kernel void swish(global const T* x, global T* y) {
  const long i = get_global_id(0);
  y[i] = x[i] / (1 + exp(-x[i]));
}
