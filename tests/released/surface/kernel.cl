kernel void everything(global const T* x, global T* y, float scale, long step, long n) {
  y[get_global_id(0) * get_global_size(1) + get_global_id(1)] = scale * x[get_global_id(0) * n + get_global_id(1) * step];
}
