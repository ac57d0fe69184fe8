// The matrix product, and convolution as one. gpu::Tiling explains the layouts, and panels.cl the panels.
// BITS is 0 for panels of floats, and 8 or 4 for quantized ones, which are always 32 columns wide.
// With PAIRS, an element of a and of b is two shorts, and the sums are exact. Without `c`, they are the result.
// A launch takes a RANGE of the depth. If there are more, `carried` has the sums so far, in rows of whole panels.

#include "epilogue.cl"

#if PAIRS
typedef int Sum;
#else
typedef float Sum;
#endif

#define PRODUCT                                                                                                      \
  global const A *a, global const B *b, global const float *steps, EPILOGUE, global const C *factor,                 \
      global const int *offsets, global const long *starts, global const long *runs, long depth, long run,           \
      long block, long rows, long columns, long height, long width, long a_image, long a_line, long a_place,         \
      long a_step, long b_panel, long b_step, long c_image, long c_place, long c_step, long addend_image,            \
      long addend_place, long addend_step, global Sum *carried, long carried_step

#define PRODUCT_OF_PAIRS(x, w) (((x) << 16 >> 16) * ((w) << 16 >> 16) + ((x) >> 16) * ((w) >> 16))

// What `starts` has for each matrix of the batch.
enum { A_START, B_START, C_START, FIRST_COLUMN, STARTS };

// Weights that are read for the first time come from memory. OpenCL's own prefetch does nothing on PoCL.
#if IS_CPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
#define PREFETCH(address)
#endif

#define CARRIED(row, column) (carried + (get_global_id(2) * rows + (row)) * carried_step + (column))
// The 32 scales and 32 zero points for row k of the quantized panel that starts at `start`.
#define STEPS(start, k) (steps + ((start) / max(b_panel, 1L) * ((depth + block - 1) / block) + (k) / block) * 64)

#if LANES == 16
enum { VECTORS = WIDTH / 16 };
#define EACH_VECTOR(v) UNROLLED(int v = 0; v < VECTORS; ++v)

#if PAIRS
typedef int16 Sums;
#define load_weights(p, v) vload16(v, p)
#if defined(__clang__) && defined(__AVX2__)
#define HALF_TIMES(x, w) as_int8(__builtin_ia32_pmaddwd256(as_short16((int8)(x)), as_short16(w)))
#define TIMES(x, w) (int16)(HALF_TIMES(x, (w).lo), HALF_TIMES(x, (w).hi))
#else
#define TIMES PRODUCT_OF_PAIRS
#endif
#else
typedef V Sums;
#define load_weights(p, v) load16_B(p, v * 16)
#define TIMES(x, w) x* w
#endif

#if BITS
// The first or second half of a row of a quantized panel.
INLINE V numbers_in(global const B* row, int second) {
  if (BITS == 8) return convert_float16(convert_int16(((global const uchar16*)row)[second]));
  const int8 words = convert_int8(*(global const ushort8*)row) >> 8 * second;
  return convert_float16((int16)(words, words >> 4) & 15);
}
#endif

#if STAGES
#define FIRST_WEIGHTS const V* weights = staged
#define NEXT_WEIGHTS(w) EACH_VECTOR(v) w[v] = *weights++
#else
#define FIRST_WEIGHTS global const B* weights = b + range_first * b_step
#define NEXT_WEIGHTS(w)                              \
  PREFETCH(weights + 4096 / sizeof(B));              \
  if (VECTORS > 1) PREFETCH(weights + 4160 / sizeof(B)); \
  EACH_VECTOR(v) w[v] = load_weights(weights, v);    \
  weights += b_step
#endif

// Adds the range's products to the first `tall` rows of the tile.
#define ADD_PRODUCTS(tall)                                                                              \
  FIRST_WEIGHTS;                                                                                        \
  for (long rest = range_end - range_first, r = first_run, skipped = first_skipped; rest > 0; ++r, skipped = 0) { \
    const long taken = min(run - skipped, rest);                                                        \
    rest -= taken;                                                                                      \
    for (long at = runs[r] + skipped * a_step, end = at + taken * a_step; at != end; at += a_step) {    \
      Sums w[VECTORS];                                                                                  \
      NEXT_WEIGHTS(w);                                                                                  \
      UNROLLED(int i = 0; i < tall; ++i) {                                                              \
        const Sum x = load_A(sources[i], at);                                                           \
        EACH_VECTOR(v) sums[i][v] += TIMES(x, w[v]);                                                    \
      }                                                                                                 \
    }                                                                                                   \
  }
#endif

// For CPUs. A work item takes `span` rows of one panel, and keeps a tile of ROWS by WIDTH sums in registers.
// Quantized weights are turned into floats once for all those rows, if STAGES is the longest range. Else ROWS is 1.
kernel void register_tiles(PRODUCT, long span, long panels_first, RANGE) {
  const long inner = get_global_id(0), outer = get_global_id(1);
  const long panel = panels_first ? inner : outer, first_row = (panels_first ? outer : inner) * span;
  const long end_row = min(first_row + span, rows), first_column = panel * WIDTH;
  if (first_column >= columns || first_row >= rows) return;
  starts += get_global_id(2) * STARTS;
  a += starts[A_START];
  const long b_start = starts[B_START] + (BITS ? first_column / 32 : panel) * b_panel;
  b += b_start;
  const long c_start = starts[C_START] + first_column * c_step;
  const long addend_start = starts[C_START] + first_column * addend_step;
  const long count = columns - first_column;
  const long first_run = range_first == 0 ? 0 : range_first / run, first_skipped = range_first - first_run * run;

#if PAIRS
  int first_sums[WIDTH];
  const bool has_offsets = offsets && range_first == 0;
  for (int n = 0; n < WIDTH; ++n)
    first_sums[n] = has_offsets && n < count ? offsets[starts[FIRST_COLUMN] + first_column + n] : 0;
  if (factor) alpha = load_C(factor, 0);
#define FIRST_SUMS(v) vload16(v, first_sums)
#else
#define FIRST_SUMS(v) 0
#endif
  V scales[VECTORS], shifts[VECTORS];
  for (int v = 0; v < VECTORS; ++v) {
    scales[v] = SCALE_AT(starts[FIRST_COLUMN] + first_column + v * 16, count - v * 16);
    shifts[v] = SHIFT_AT(starts[FIRST_COLUMN] + first_column + v * 16, count - v * 16);
  }

#if STAGES
  V staged[STAGES * VECTORS];
  global const float* step = STEPS(b_start, range_first);
  for (long k = range_first, end = k - k % block; k < range_end; step += 64) {
    for (end = min(end + block, range_end); k < end; ++k) {
      PREFETCH(b + k * b_step + 1024);
      EACH_VECTOR(v) {
        const int second = first_column / 16 % 2 + v;
        staged[(k - range_first) * VECTORS + v] =
            (numbers_in(b + k * b_step, second) - vload16(2 + second, step)) * vload16(second, step);
      }
    }
  }
#endif

  long image = first_row / (height * width), place = first_row % (height * width);
  long next_image = image, line = place / width, along = place % width;
  for (long row = first_row; row < end_row; row += ROWS) {
    global const A* sources[ROWS];
    UNROLLED(int i = 0; i < ROWS; ++i) {
      sources[i] = a + next_image * a_image + line * a_line + along * a_place;
      if (row + i + 1 < end_row && ++along == width) {
        along = 0;
        if (++line == height) line = 0, ++next_image;
      }
    }
    Sums sums[ROWS][VECTORS];
    UNROLLED(int i = 0; i < ROWS; ++i) EACH_VECTOR(v) sums[i][v] = FIRST_SUMS(v);

#if BITS && !STAGES
    global const float* step = STEPS(b_start, range_first);
    global const B* weights = b + range_first * b_step;
    long r = first_run, in_run = first_skipped, in_block = range_first % block;
    for (long rest = range_end - range_first; rest > 0;) {
      const long taken = min(min(run - in_run, block - in_block), rest);
      UNROLLED(int line = 0; line < 4; ++line) PREFETCH(step + 256 + 16 * line);
      V part[VECTORS], zero[VECTORS];
      EACH_VECTOR(v) part[v] = 0, zero[v] = vload16(2 + v, step);
      for (long at = runs[r] + in_run * a_step, end = at + taken * a_step; at != end; at += a_step, weights += b_step) {
        PREFETCH(weights + 2048);
        EACH_VECTOR(v) part[v] += load_A(sources[0], at) * (numbers_in(weights, v) - zero[v]);
      }
      EACH_VECTOR(v) sums[0][v] += part[v] * vload16(v, step);
      rest -= taken;
      if ((in_run += taken) == run) in_run = 0, ++r;
      if ((in_block += taken) == block) in_block = 0, step += 64;
    }
#else
    if (row + 1 == end_row) {
      ADD_PRODUCTS(1)
    } else {
      ADD_PRODUCTS(ROWS)
    }
#endif

    // A copy that a loop may index, so that the sums stay in registers and the epilogue is compiled once.
    Sums tile[ROWS][VECTORS];
    UNROLLED(int i = 0; i < ROWS; ++i) EACH_VECTOR(v) tile[i][v] = sums[i][v];
    _Pragma("nounroll") for (int i = 0; i < ROWS && row + i < end_row; ++i) {
      const long c_at = c_start + image * c_image + place * c_place;
      const long addend_at = addend_start + image * addend_image + place * addend_place;
      EACH_VECTOR(v) {
        if (v * 16 >= count) break;
        Sums sum = tile[i][v];
        if (carried) {
          if (range_first > 0) sum += vload16(v, CARRIED(row + i, first_column));
          vstore16(sum, v, CARRIED(row + i, first_column));
          if (range_end < depth || !c) continue;
        }
        V x = convert_float16(sum) * scales[v] + shifts[v];
        if (addend) x += beta * fetch_C(addend, addend_at + v * 16 * addend_step, addend_step, count - v * 16);
        put_C(c, c_at + v * 16 * c_step, c_step, count - v * 16, activated(x, low, high));
      }
      if (++place == height * width) place = 0, ++image;
    }
  }
}

// For GPUs. A work-group of 8 by 16 takes 64 rows of a panel of 32 columns. It stages 16 steps of the depth at a time
// in local memory, and each work item keeps 4 by 4 sums.
kernel void local_tiles(PRODUCT, RANGE) {
  enum { TILE_ROWS = 64, TILE_DEPTH = 16, ITEMS = 128 };
  local Sum left[TILE_DEPTH][TILE_ROWS + 1];
  local Sum right[TILE_DEPTH][WIDTH];
  local long row_starts[TILE_ROWS];
  const int x = get_local_id(0), y = get_local_id(1), item = y * 8 + x;
  const long places = height * width;
  const long first_row = get_group_id(1) * TILE_ROWS, first_column = get_group_id(0) * WIDTH;
  global const long* own = starts + get_global_id(2) * STARTS;
  const long b_start = own[B_START] + get_group_id(0) * b_panel;
  if (item < TILE_ROWS) {
    const long row = min(first_row + item, rows - 1);
    row_starts[item] = own[A_START] + row / places * a_image + row % places / width * a_line + row % width * a_place;
  }
  Sum sums[4][4] = {{0}};
  barrier(CLK_LOCAL_MEM_FENCE);

  for (long first = range_first; first < range_end; first += TILE_DEPTH) {
    const long k = first + item % TILE_DEPTH;
    const long at = k < range_end ? runs[k / run] + k % run * a_step : 0;
    for (int i = item / TILE_DEPTH; i < TILE_ROWS; i += ITEMS / TILE_DEPTH) {
      left[item % TILE_DEPTH][i] = k < range_end ? load_A(a, row_starts[i] + at) : 0;
    }
    for (int j = item / WIDTH, n = item % WIDTH; j < TILE_DEPTH; j += ITEMS / WIDTH) {
      const long row = min(first + j, range_end - 1);
#if BITS
      global const float* step = STEPS(b_start, row);
      const int byte = b[b_start + row * b_step + (BITS == 4 ? n % 8 * 2 + n / 16 : n)];
      const float weight = ((BITS == 4 ? byte >> n / 8 % 2 * 4 & 15 : byte) - step[WIDTH + n]) * step[n];
#else
      const Sum weight = load_B(b, b_start + row * b_step + n);
#endif
      right[j][n] = first + j < range_end ? weight : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE_DEPTH; ++j) {
      UNROLLED(int i = 0; i < 4; ++i) UNROLLED(int n = 0; n < 4; ++n) {
#if PAIRS
        sums[i][n] += PRODUCT_OF_PAIRS(left[j][y + 16 * i], right[j][x + 8 * n]);
#else
        sums[i][n] += left[j][y + 16 * i] * right[j][x + 8 * n];
#endif
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int i = 0; i < 4; ++i) {
    for (int n = 0; n < 4; ++n) {
      const long row = first_row + y + 16 * i, column = first_column + x + 8 * n;
      if (row >= rows || column >= columns) continue;
      const long image = row / places, place = row % places;
      Sum sum = sums[i][n];
      if (PAIRS && offsets && range_first == 0) sum += offsets[own[FIRST_COLUMN] + column];
      if (carried) {
        if (range_first > 0) sum += *CARRIED(row, column);
        *CARRIED(row, column) = sum;
        if (range_end < depth || !c) continue;
      }
      if (factor) alpha = load_C(factor, 0);
      float value = sum * SCALE_AT(own[FIRST_COLUMN] + column, 1) + SHIFT_AT(own[FIRST_COLUMN] + column, 1);
      const long addend_at = own[C_START] + image * addend_image + place * addend_place + column * addend_step;
      if (addend) value += beta * load_C(addend, addend_at);
      store_C(c, own[C_START] + image * c_image + place * c_place + column * c_step, activated(value, low, high));
    }
  }
}
