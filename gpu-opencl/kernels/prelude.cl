// What every built-in kernel is compiled after. IS_CPU is 1 on a CPU device, and 0 on others.

#define INLINE static inline __attribute__((always_inline))

// The parameter for a Fault. FAIL() makes the run end with its message; the kernel itself goes on.
#define FAULT volatile global int *fault_word, int fault_code
#define FAIL() atomic_cmpxchg(fault_word, 0, fault_code)

// The parameters for KernelCall::in_ranges.
#define RANGE long range_first, long range_end

// Words of onnxray/gpu/formulas.h. Unsigned arithmetic wraps where signed arithmetic may do anything.
#define choose(condition, yes, no) ((condition) ? (yes) : (no))
#define choose_whole choose
#define is_nan(x) ((x) != (x))
#define is_inf isinf
#define is_less(a, b) ((a) < (b))
#define is_equal(a, b) ((a) == (b))
#define plus(a, b) ((ulong)(a) + (ulong)(b))
#define minus(a, b) ((ulong)(a) - (ulong)(b))
#define times(a, b) ((ulong)(a) * (ulong)(b))
#define divided(a, b) ((a) / (b))
#define magnitude abs
#define larger max
#define smaller min
#define whole(n) ((long)(n))
#define real(n) ((float)(n))

#define UNROLLED _Pragma("unroll") for

// Each kernel is given KERNEL_PARAMETERS before its own, and its body stands between KERNEL_START and KERNEL_END.
#if IS_CPU
// PoCL compiles a kernel on its first launch, and again for one that is 65,536 items wide, or that is the first to have
// or to lack a global offset. So all launches have an offset, and are made in pieces whose offsets are odd. With an
// even one the kernel is only compiled.
#define get_global_id(axis) (get_global_id(axis) - 1)
#define KERNEL_START \
  if (get_global_offset(0) % 2 == 0) return;
#else
#define KERNEL_START
#endif

#if CUTS_LOOPS
// Once a loop has been cut short, so are all later ones. The compiler cannot tell that this one takes two iterations.
#define KERNEL_PARAMETERS volatile global int *cut_word, int cut_code,
#define KERNEL_END                                   \
  int last_loop = 0;                                 \
  while (last_loop < 2 + (cut_code >> 30)) ++last_loop; \
  if (last_loop < 2) atomic_cmpxchg(cut_word, 0, cut_code);
#else
#define KERNEL_PARAMETERS
#define KERNEL_END
#endif

// KernelCall::type expands one of these.
#define DECLARE_PLAIN(T, stored)                                                                      \
  typedef stored T;                                                                                   \
  typedef stored T##_value;                                                                           \
  INLINE T load_##T(global const T* p, long i) { return p[i]; }                                       \
  INLINE void store_##T(global T* p, long i, T value) { p[i] = value; }                               \
  INLINE float16 load16_##T(global const T* p, long i) { return convert_float16(vload16(0, p + i)); } \
  INLINE void store16_##T(global T* p, long i, float16 value) { vstore16(convert_##stored##16(value), 0, p + i); }

#define DECLARE_HALF(T, stored)                                                                                  \
  typedef stored T;                                                                                              \
  typedef float T##_value;                                                                                       \
  INLINE float load_##T(global const T* p, long i) { return vload_half(i, (global const half*)p); }              \
  INLINE void store_##T(global T* p, long i, float value) { vstore_half(value, i, (global half*)p); }            \
  INLINE float16 load16_##T(global const T* p, long i) { return vload_half16(0, (global const half*)(p + i)); } \
  INLINE void store16_##T(global T* p, long i, float16 value) { vstore_half16(value, 0, (global half*)(p + i)); }

#define ROUNDED_TO_BFLOAT(value, bits) ((value) != (value) ? 0x7FC0 : ((bits) + 0x7FFF + (((bits) >> 16) & 1)) >> 16)
#define DECLARE_BFLOAT(T, stored)                                                                                \
  typedef stored T;                                                                                              \
  typedef float T##_value;                                                                                       \
  INLINE float load_##T(global const T* p, long i) { return as_float((uint)p[i] << 16); }                        \
  INLINE void store_##T(global T* p, long i, float value) { p[i] = ROUNDED_TO_BFLOAT(value, as_uint(value)); }   \
  INLINE float16 load16_##T(global const T* p, long i) {                                                         \
    return as_float16(convert_uint16(vload16(0, p + i)) << 16);                                                  \
  }                                                                                                              \
  INLINE void store16_##T(global T* p, long i, float16 value) {                                                  \
    vstore16(convert_ushort16(ROUNDED_TO_BFLOAT(value, as_uint16(value))), 0, p + i);                            \
  }
