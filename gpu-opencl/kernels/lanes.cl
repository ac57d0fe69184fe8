// Lets one kernel work on LANES floats at a time: 16 on a CPU, and 1 elsewhere.
//
// DECLARE_LANES(T) gives `fetch_T` and `put_T`, for the elements at `at`, `at + step`, ... of which `count` exist.

#if LANES == 16
typedef float16 V;
#define DECLARE_LANES(T)                                                                                    \
  static __attribute__((noinline)) void gather_##T(global const T* p, long at, long step, long count,       \
                                                   float* part) {                                           \
    UNROLLED(int i = 0; i < 16; ++i) part[i] = i < count ? load_##T(p, at + i * step) : 0;                  \
  }                                                                                                         \
  static __attribute__((noinline)) void scatter_##T(global T* p, long at, long step, long count,            \
                                                    const float* part) {                                    \
    UNROLLED(int i = 0; i < 16; ++i) if (i < count) store_##T(p, at + i * step, part[i]);                   \
  }                                                                                                         \
  INLINE V fetch_##T(global const T* p, long at, long step, long count) {                                   \
    if (step == 1 && count >= 16) return load16_##T(p, at);                                                 \
    V part;                                                                                                 \
    gather_##T(p, at, step, count, (float*)&part);                                                          \
    return part;                                                                                            \
  }                                                                                                         \
  INLINE void put_##T(global T* p, long at, long step, long count, V value) {                               \
    if (step == 1 && count >= 16) {                                                                         \
      store16_##T(p, at, value);                                                                            \
    } else {                                                                                                \
      const V part = value;                                                                                 \
      scatter_##T(p, at, step, count, (const float*)&part);                                                 \
    }                                                                                                       \
  }
#else
typedef float V;
#define DECLARE_LANES(T)                                                                                   \
  INLINE T##_value fetch_##T(global const T* p, long at, long step, long count) { return load_##T(p, at); } \
  INLINE void put_##T(global T* p, long at, long step, long count, T##_value value) { store_##T(p, at, value); }
#endif
