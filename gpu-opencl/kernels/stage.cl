// Copies images of any layout into padded ones of floats, with their channels last. A work item takes `span` places.
kernel void stage(global const X* input, global float* staged, long channels, long height, long width, long top,
                  long left, long staged_height, long staged_width, long place_stride, long channel_stride, long span) {
  const long first = get_global_id(0) * span, end = min(first + span, staged_width);
  if (first >= end) return;
  const long y = get_global_id(1) - top, image = get_global_id(2);
  const long from = y < 0 || y >= height ? end : clamp(left, first, end);
  const long to = clamp(left + width, from, end);
  const long start = image * channels * height * width + (y * width - left) * place_stride;
  staged += (image * staged_height + get_global_id(1)) * staged_width * channels;
  for (long i = first * channels; i < from * channels; ++i) staged[i] = 0;
  for (long i = to * channels; i < end * channels; ++i) staged[i] = 0;
  if (channel_stride == 1 && place_stride == channels) {
    long i = from * channels;
    for (; i + 16 <= to * channels; i += 16) vstore16(load16_X(input, start + i), 0, staged + i);
    for (; i < to * channels; ++i) staged[i] = load_X(input, start + i);
    return;
  }
  for (long c = 0; c < channels; ++c) {
    for (long x = from; x < to; ++x) staged[x * channels + c] = load_X(input, start + x * place_stride + c * channel_stride);
  }
}
