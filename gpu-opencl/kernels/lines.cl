// The kernels' side of operators/lines.h: one text for every way to share the lines out.
//
// A Chunk is WIDTH floats: neighbours on one line, or, if ACROSS, one element from each of some neighbouring lines.
// LANES work items take turns at the chunks of a line; then JOIN gives the result of all to each.

#ifdef WIDTH
#define LINES long outer_count, long line_length, long inner_count

typedef struct {
  long outer, inner, start, length;
} Line;

INLINE Line line_of(LINES) {
  const long number = get_global_id(0) / LANES;
  const long chunks = ACROSS ? (inner_count + WIDTH - 1) / WIDTH : 1;
  const long outer = number / chunks, inner = (number - outer * chunks) * WIDTH;
  const Line line = {outer, inner, outer * line_length * inner_count + inner, line_length};
  return line;
}

#if LANES > 1
#define LANE ((long)get_local_id(0))
#define BEGIN_LINE           \
  local float shared[LANES]; \
  Line line = line_of(outer_count, line_length, inner_count)
#else
#define LANE 0
#define BEGIN_LINE                                            \
  Line line = line_of(outer_count, line_length, inner_count); \
  if (line.outer >= outer_count) return
#endif

// `i` is the position on the line. ROOM is how many of a chunk's elements exist, or more than WIDTH.
#if ACROSS
#define EACH_CHUNK(i) for (long i = 0; i < line.length; ++i)
#define AT(i) (line.start + (i)*inner_count)
#define ROOM(i) (inner_count - line.inner)
#define POSITIONS(i) ((Integers)(i))
#else
#define EACH_CHUNK(i) for (long i = LANE * WIDTH; i < line.length; i += LANES * WIDTH)
#define AT(i) (line.start + (i))
#define ROOM(i) (line.length - (i))
#define POSITIONS(i) ((Integers)(i) + PLACES)
#endif

#if WIDTH == 16
typedef float16 Chunk;
typedef int16 Integers;
#define PLACES ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define DECLARE_CHUNKS(T)                                                                              \
  INLINE Chunk read_##T(global const T* p, long at, long room) {                                       \
    if (room >= 16) return load16_##T(p, at);                                                          \
    float part[16] = {0};                                                                              \
    _Pragma("clang loop unroll(disable) vectorize(disable)") for (long k = 0; k < room; ++k) part[k] = \
        load_##T(p, at + k);                                                                           \
    return vload16(0, part);                                                                           \
  }                                                                                                    \
  INLINE void write_##T(global T* p, long at, long room, Chunk value) {                                \
    if (room >= 16) {                                                                                  \
      store16_##T(p, at, value);                                                                       \
      return;                                                                                          \
    }                                                                                                  \
    float part[16];                                                                                    \
    vstore16(value, 0, part);                                                                          \
    _Pragma("clang loop unroll(disable) vectorize(disable)") for (long k = 0; k < room; ++k)           \
        store_##T(p, at + k, part[k]);                                                                 \
  }

// `value`, with `filler` for the elements beyond the end.
INLINE Chunk within(long room, Chunk value, float filler) {
  return room >= 16 ? value : PLACES < (int)room ? value : (Chunk)filler;
}

// exp(x) for x <= 0, to about 2 ulp, at a fraction of the cost of a CPU driver's. Below -87 it gives 0, which
// does for weights that are summed next.
INLINE Chunk exp_of_negative(Chunk x) {
  const Chunk shifted = x * M_LOG2E_F + 12583039.0f;  // 1.5 * 2^23 + 127: the low bits become the biased exponent
  const Chunk n = shifted - 12583039.0f;
  const Chunk r = (x - n * 0.693359375f) + n * 2.12194440e-4f;
  const Chunk series =
      1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720))))));
  return x < -87.0f ? (Chunk)0 : series * as_float16(as_uint16(shifted) << 23);
}

INLINE Chunk exp_with_subnormals(Chunk x) { return any(x < -87.0f && x > -104.0f) ? exp(x) : exp_of_negative(x); }
#else
typedef float Chunk;
typedef int Integers;
#define PLACES 0
#define exp_with_subnormals exp
#define DECLARE_CHUNKS(T)                                                                  \
  INLINE Chunk read_##T(global const T* p, long at, long room) { return load_##T(p, at); } \
  INLINE void write_##T(global T* p, long at, long room, Chunk value) { store_##T(p, at, value); }
#define within(room, value, filler) (value)
#define exp_of_negative exp
#endif

#define READ(T, p, i) read_##T(p, AT(i), ROOM(i))
#define WRITE(T, p, i, value) write_##T(p, AT(i), ROOM(i), value)
// Stores the one result of the line.
#define WRITE_RESULT(T, p, value) \
  if (LANE == 0) write_##T(p, line.outer* inner_count + line.inner, inner_count - line.inner, value)

#define PLUS(a, b) ((a) + (b))
#define LARGER(a, b) ((b) > (a) ? (b) : (a))

#if LANES > 1
#define JOIN(value, OP)                                                  \
  shared[LANE] = value;                                                  \
  for (int gap = LANES / 2; gap > 0; gap /= 2) {                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                        \
    if (LANE < gap) shared[LANE] = OP(shared[LANE], shared[LANE + gap]); \
  }                                                                      \
  barrier(CLK_LOCAL_MEM_FENCE);                                          \
  value = shared[0];                                                     \
  barrier(CLK_LOCAL_MEM_FENCE)
#elif WIDTH == 16 && !ACROSS
#define JOIN(value, OP)                       \
  value = OP(value, value.s89abcdef01234567); \
  value = OP(value, value.s45670123cdef89ab); \
  value = OP(value, value.s23016745ab89efcd); \
  value = OP(value, value.s1032547698badcfe)
#else
#define JOIN(value, OP)
#endif
#endif
