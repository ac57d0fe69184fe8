// The kernels' side of operators/lines.h: one text for every way to share the lines out.
//
// A Chunk is WIDTH floats: neighbours on one line, or, if `across`, one element from each of some neighbouring lines.
// LANES work items take turns at the chunks of a line; then JOIN gives the result of all to each.
//
// A long line is cut into `parts`, and the kernel is launched once for each JOIN and once more. In phase n only the
// loops between JOIN n - 1 and JOIN n run. That one leaves the result of each part in `partials`, for the later phases.

#ifdef WIDTH
#define LINES                                                                                          \
  long outer_count, long line_length, long inner_count, long across, long part_length, long parts, \
      global float *partials, long joins, long phase

typedef struct {
  long number, outer, inner, start, length;
  long first, end, joined;  // the part, and how many JOINs have been passed
} Line;

INLINE Line line_of(long length, long inner_count, long part_length) {
  const long number = get_global_id(0) / LANES, chunks = (inner_count + WIDTH - 1) / WIDTH;
  const long outer = number / chunks, inner = (number - outer * chunks) * WIDTH;
  const long first = get_global_id(1) * part_length;
  const Line line = {number, outer, inner, outer * length * inner_count + inner, length,
                     first,  min(first + part_length, length), 0};
  return line;
}

#if LANES > 1
#define LANE ((long)get_local_id(0))
#define BEGIN_LINE           \
  local float shared[LANES]; \
  Line line = line_of(line_length, inner_count, part_length)
#else
#define LANE 0
#define BEGIN_LINE                                            \
  Line line = line_of(line_length, inner_count, part_length); \
  if (line.outer >= outer_count) return
#endif

// `i` is the position on the line. ROOM is how many of a chunk's elements exist, or more than WIDTH.
#define IS_DUE (parts == 1 || phase == line.joined)
#define EACH_CHUNK(i) \
  for (long i = IS_DUE ? line.first + LANE : line.end; i < line.end; i += across ? LANES : LANES * WIDTH)
#define AT(i) (line.start + (i)*inner_count)
#define ROOM(i) (across ? inner_count - line.inner : line.length - (i))
#define POSITIONS(i) ((Integers)(i) + (across ? (Integers)0 : PLACES))

#if WIDTH == 16
typedef float16 Chunk;
typedef int16 Integers;
#define PLACES ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define as_integers as_int16
#define convert_chunk convert_float16
#define load_chunk vload16
#define store_chunk vstore16
#define DECLARE_CHUNKS(T)                                                                                      \
  static __attribute__((noinline)) void read_rest_##T(global const T* p, long at, long room, float* part) {    \
    UNROLLED(int k = 0; k < 16; ++k) part[k] = k < room ? load_##T(p, at + k) : 0;                             \
  }                                                                                                            \
  static __attribute__((noinline)) void write_rest_##T(global T* p, long at, long room, const float* part) {   \
    UNROLLED(int k = 0; k < 16; ++k) if (k < room) store_##T(p, at + k, part[k]);                              \
  }                                                                                                            \
  INLINE Chunk read_##T(global const T* p, long at, long room) {                                               \
    if (room >= 16) return load16_##T(p, at);                                                                  \
    Chunk part;                                                                                                \
    read_rest_##T(p, at, room, (float*)&part);                                                                 \
    return part;                                                                                               \
  }                                                                                                            \
  INLINE void write_##T(global T* p, long at, long room, Chunk value) {                                        \
    if (room >= 16) {                                                                                          \
      store16_##T(p, at, value);                                                                               \
    } else {                                                                                                   \
      const Chunk part = value;                                                                                \
      write_rest_##T(p, at, room, (const float*)&part);                                                        \
    }                                                                                                          \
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
#define as_integers as_int
#define convert_chunk convert_float
#define load_chunk(i, p) (p)[i]
#define store_chunk(value, i, p) (p)[i] = (value)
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
  if (LANE == 0 && line.first == 0 && IS_DUE) \
  write_##T(p, line.outer* inner_count + line.inner, inner_count - line.inner, value)

#define PLUS(a, b) ((a) + (b))
#define LARGER(a, b) ((b) > (a) ? (b) : (a))

#if LANES > 1
#define JOIN_LANES(value, OP)                                            \
  shared[LANE] = value;                                                  \
  for (int gap = LANES / 2; gap > 0; gap /= 2) {                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                        \
    if (LANE < gap) shared[LANE] = OP(shared[LANE], shared[LANE + gap]); \
  }                                                                      \
  barrier(CLK_LOCAL_MEM_FENCE);                                          \
  value = shared[0];                                                     \
  barrier(CLK_LOCAL_MEM_FENCE)
#elif WIDTH == 16
#define JOIN_LANES(value, OP)                   \
  if (!across) {                                \
    value = OP(value, value.s89abcdef01234567); \
    value = OP(value, value.s45670123cdef89ab); \
    value = OP(value, value.s23016745ab89efcd); \
    value = OP(value, value.s1032547698badcfe); \
  }
#else
#define JOIN_LANES(value, OP)
#endif

#define JOIN(value, OP)                                                                   \
  JOIN_LANES(value, OP);                                                                  \
  if (parts > 1) {                                                                        \
    const long own = (line.number * joins + line.joined) * parts;                         \
    if (phase == line.joined && LANE == 0) store_chunk(value, own + get_global_id(1), partials); \
    for (long part = 0; phase > line.joined && part < parts; ++part) {                    \
      const Chunk next = load_chunk(own + part, partials);                                \
      value = part == 0 ? next : OP(value, next);                                         \
    }                                                                                     \
  }                                                                                       \
  ++line.joined
#endif
