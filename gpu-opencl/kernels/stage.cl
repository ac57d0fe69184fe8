// Copies images of any layout into padded ones with their channels last. A work item takes `span` places of a line.

#define IMAGES                                                                                           \
  long channels, long height, long width, long top, long left, long staged_height, long staged_width, \
      long place_stride, long channel_stride, long span

// Of the places from `first` up to `end`, those from `from` up to `to` are no padding.
#define BEGIN_PLACES                                                                          \
  const long first = get_global_id(0) * span, end = min(first + span, staged_width);          \
  if (first >= end) return;                                                                   \
  const long y = get_global_id(1) - top, image = get_global_id(2);                            \
  const long from = y < 0 || y >= height ? end : clamp(left, first, end);                     \
  const long to = clamp(left + width, from, end);                                             \
  const long start = image * channels * height * width + (y * width - left) * place_stride;   \
  const long line = (image * staged_height + get_global_id(1)) * staged_width

kernel void stage(global const X* input, global float* staged, IMAGES) {
  BEGIN_PLACES;
  staged += line * channels;
  for (long i = first * channels; i < from * channels; ++i) staged[i] = 0;
  for (long i = to * channels; i < end * channels; ++i) staged[i] = 0;
  if (channel_stride == 1 && place_stride == channels) {
    long i = from * channels;
    for (; i + 16 <= to * channels; i += 16) vstore16(load16_X(input, start + i), 0, staged + i);
    for (; i < to * channels; ++i) staged[i] = load_X(input, start + i);
    return;
  }
  for (long c = 0; c < channels; ++c) {
    const long plane = start + c * channel_stride;
    for (long x = from; x < to; ++x) staged[x * channels + c] = load_X(input, plane + x * place_stride);
  }
}

// Bytes less their zero point. Each group's channels are padded to an even number.
kernel void stage_bytes(global const X* input, global short* staged, IMAGES, long groups, global const X* zeros) {
  BEGIN_PLACES;
  const short zero = zeros ? *zeros : 0;
  const long own = channels / groups, padded = own + own % 2;
  staged += (line + first) * groups * padded;
  for (long x = first; x < end; ++x) {
    const long present = x >= from && x < to ? own : 0;
    for (long group = 0; group < groups; ++group, staged += padded) {
      const long at = start + x * place_stride + group * own * channel_stride;
      long c = 0;
      for (; channel_stride == 1 && c + 16 <= present; c += 16)
        vstore16(convert_short16(vload16(0, input + at + c)) - zero, 0, staged + c);
      for (; c + 16 <= padded && present == 0; c += 16) vstore16((short16)0, 0, staged + c);
      _Pragma("clang loop unroll(disable) vectorize(disable)") for (; c < padded; ++c)
        staged[c] = c < present ? input[at + c * channel_stride] - zero : 0;
    }
  }
}
