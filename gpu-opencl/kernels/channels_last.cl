// Kernels that slide a window over images whose channels are last.

#include "epilogue.cl"

DECLARE_LANES(X)
DECLARE_PLAIN(Carried, float)
DECLARE_LANES(Carried)

// An axis is its size, the places of the window, the window's taps, stride, dilation and padding at the start, and
// the taps that this launch takes. If there are more launches, `carried` has the results so far, in whole vectors.
#define AXIS(a)                                                                                                   \
  long a##_size, long a##_places, long a##_taps, long a##_stride, long a##_dilation, long a##_pad, long a##_from, \
      long a##_to
#define WINDOW long channels, long span, long slab, global float *carried, AXIS(y), AXIS(x)

// On a CPU a work item takes a `slab` of channels at `span` places on a line; elsewhere one channel of one place.
// The last slab takes the rest, too. Its last vector overlaps the one before.
#if LANES == 16
#define FOR_EACH_PLACE                                                                                       \
  const long slabs = max(channels / slab, 1L), first_channel = get_global_id(0) % slabs * slab;              \
  const long end_channel = first_channel + 2 * slab > channels ? channels : first_channel + slab;            \
  for (long x = get_global_id(0) / slabs * span, end = min(x + span, x_places); x < end; ++x)
#define FOR_EACH_CHANNEL \
  for (long next = first_channel, channel = next; next < end_channel; next += 16, channel = min(next, channels - 16))
#else
#define FOR_EACH_PLACE for (long x = get_global_id(0) / channels, end = min(x + 1, x_places); x < end; ++x)
#define FOR_EACH_CHANNEL for (long next = get_global_id(0) % channels, channel = next, once = 1; once; once = 0)
#endif

// How many taps of a window that starts at `start` lie before the index `limit`.
INLINE long taps_before(long limit, long start, long taps, long dilation) {
  return clamp(dilation == 1 ? limit - start : (limit - start + dilation - 1) / dilation, 0L, taps);
}

#define FIND_TAPS(a)                                                          \
  const long a##_start = a * a##_stride - a##_pad;                            \
  const long a##_first = taps_before(0, a##_start, a##_taps, a##_dilation);   \
  const long a##_end = taps_before(a##_size, a##_start, a##_taps, a##_dilation);

#define CARRIED_AT (((image * y_places + y) * x_places + x) * ((channels + 15) / 16 * 16) + next)
// Updates `value` by `statement` for each tap. It goes on to the next channels if there are more launches to come.
#define FOLD_TAPS(value, statement)                                                           \
  if (y_from + x_from > 0) value = fetch_Carried(carried, CARRIED_AT, 1, 16);                 \
  for (long i = max(y_first, y_from); i < min(y_end, y_to); ++i) {                            \
    for (long j = max(x_first, x_from); j < min(x_end, x_to); ++j) statement;                 \
  }                                                                                           \
  if (y_to < y_taps || x_to < x_taps) {                                                       \
    put_Carried(carried, CARRIED_AT, 1, 16, value);                                           \
    continue;                                                                                 \
  }
#define TAP_PLACE ((image * y_size + y_start + i * y_dilation) * x_size + x_start + j * x_dilation)
#define TAP fetch_X(input, TAP_PLACE * channels + channel, 1, channels)

// `weights` is [taps, channels]. The result and the addend may have any layout.
kernel void depthwise(global const X* input, global const C* weights, EPILOGUE, long c_image, long c_place, long c_step,
                      WINDOW) {
  const long y = get_global_id(1), image = get_global_id(2);
  FIND_TAPS(y)
  FOR_EACH_PLACE {
    FIND_TAPS(x)
    FOR_EACH_CHANNEL {
      V sum = 0;
      FOLD_TAPS(sum, sum += TAP * fetch_C(weights, (i * x_taps + j) * channels + channel, 1, channels))
      sum = sum * SCALE_AT(channel, channels) + SHIFT_AT(channel, channels);
      const long at = image * c_image + (y * x_places + x) * c_place + channel * c_step;
      if (addend) sum += fetch_C(addend, at, c_step, channels);
      put_C(c, at, c_step, channels, activated(sum, low, high));
    }
  }
}

INLINE V larger_number(V a, V b) { return b > a || a != a ? b : a; }

// The maximum, or the mean. That counts the padding up to `y_limit` and `x_limit` if `counts_padding`.
// A window that lies wholly in the padding gives `empty`.
kernel void pool(global const X* input, global C* c, long counts_padding, long y_limit, long x_limit, float empty,
                 WINDOW) {
  const long y = get_global_id(1), image = get_global_id(2);
  FIND_TAPS(y)
  FOR_EACH_PLACE {
    FIND_TAPS(x)
    const long inside = (y_end - y_first) * (x_end - x_first);
    const float taps = counts_padding ? taps_before(y_limit, y_start, y_taps, y_dilation) *
                                            taps_before(x_limit, x_start, x_taps, x_dilation)
                                      : inside;
    FOR_EACH_CHANNEL {
      V result = IS_MAXIMUM ? NAN : 0.0f;
      FOLD_TAPS(result, result = IS_MAXIMUM ? larger_number(result, TAP) : result + TAP)
      put_C(c, ((image * y_places + y) * x_places + x) * channels + channel, 1, channels,
            inside == 0 ? (V)empty : IS_MAXIMUM ? result : result / taps);
    }
  }
}
