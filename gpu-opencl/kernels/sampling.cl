enum { ZEROS, BORDER, REFLECTION };

// The element that stands at `index`, or -1 for a zero.
INLINE long sampled_element(long index, long size, long outside, bool aligns) {
  if (index >= 0 && index < size) return index;
  if (outside == ZEROS) return -1;
  if (outside == BORDER || size == 1) return index < 0 ? 0 : size - 1;
  const long period = 2 * (size - aligns), phase = (index % period + period) % period;
  return phase < size ? phase : period - !aligns - phase;
}

INLINE float sampled_weight(float gap, long width) {
  if (width < 4) return 1 - gap;
  return gap <= 1 ? (1.25f * gap - 2.25f) * gap * gap + 1 : -0.75f * (((gap - 5) * gap + 8) * gap - 4);
}

// A work item takes one point in a range of channels. `width` is the number of taps on each axis: 1, 2 or 4.
kernel void sample_grid(global const T* x, global const G* grid, global T* y, global const long* image, long points,
                        long places, long channels, long width, long outside, long aligns, RANGE) {
  const long point = get_global_id(0);
  if (point >= points) return;
  long offsets[AXES][4], plane = 1;
  float weights[AXES][4];
  for (int axis = 0; axis < AXES; ++axis) {
    const long size = image[AXES - 1 - axis];
    const float share = (load_G(grid, point * AXES + axis) + 1) / 2;
    float position = fmin(fmax(aligns ? share * (size - 1) : share * size - 0.5f, -0x1p50f), 0x1p50f);
    if (width == 1) position = rint(position);
    const float below = floor(position);
    for (int tap = 0; tap < width; ++tap) {
      const int shift = tap - (width == 4);
      const long element = sampled_element((long)below + shift, size, outside, aligns);
      offsets[axis][tap] = element * plane;
      weights[axis][tap] = element < 0 ? 0 : sampled_weight(fabs(position - below - shift), width);
    }
    plane *= size;
  }
  const int tap_bits = width / 2;
  for (long channel = range_first; channel < range_end; ++channel) {
    const long row = point / places * channels + channel;
    float total = 0;
    for (int taps = 0; taps < 1 << (tap_bits * AXES); ++taps) {
      long at = row * plane;
      float weight = 1;
      for (int axis = 0; axis < AXES; ++axis) {
        const int tap = (taps >> (tap_bits * axis)) & (width - 1);
        at += offsets[axis][tap];
        weight *= weights[axis][tap];
      }
      if (weight != 0) total += weight * load_T(x, at);
    }
    store_T(y, row * places + point % places, total);
  }
}

// Each point's coordinates from -1 to 1, the last axis first, and then a 1.
kernel void plain_grid(global float* points, long count, global const long* image, long axes, long aligns) {
  const long point = get_global_id(0);
  if (point >= count) return;
  global float* next = points + point * (axes + 1);
  for (long axis = axes - 1, rest = point; axis >= 0; rest /= image[axis--]) {
    const long size = image[axis];
    *next++ = size == 1 ? 0 : (float)(2 * (rest % size) + 1 - size) / (size - aligns);
  }
  *next = 1;
}
