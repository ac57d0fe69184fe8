kernel void quant(global const float* x, global const float* scale, global const float* zero, global const float* bits,
                  global float* y, long is_signed, long narrow, global const long* shape, long rank,
                  global const long* scale_shape, long scale_rank) {
  const long i = get_global_id(0);
  long at = 0;  // in `scale`, which broadcasts
  for (long back = 1, rest = i, stride = 1; back <= scale_rank; ++back) {
    at += rest % shape[rank - back] % scale_shape[scale_rank - back] * stride;
    rest /= shape[rank - back];
    stride *= scale_shape[scale_rank - back];
  }
  const float levels = pow(2.0f, *bits);
  const float low = is_signed ? narrow - levels / 2 : 0;
  const float high = is_signed ? levels / 2 - 1 : levels - 1 - narrow;
  y[i] = (rint(fmin(fmax(x[i] / scale[at] + *zero, low), high)) - *zero) * scale[at];
}
