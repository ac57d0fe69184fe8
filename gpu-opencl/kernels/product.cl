// The matrix product, and convolution as one. operators/tiles.h explains the layouts, and panels.cl the panels.
// BITS is 0 for panels of floats, and 8 or 4 for quantized ones.

#include "epilogue.cl"

#define PRODUCT                                                                                                        \
  global const A *a, global const B *b, global const float *steps, EPILOGUE, global const long *starts,                \
      global const long *runs, long run_count, long run, long block, long rows, long columns, long height, long width, \
      long a_image, long a_line, long a_place, long a_step, long c_image, long c_place, long c_step,                   \
      long addend_image, long addend_place, long addend_step

// What `starts` has for each matrix of the batch.
enum { A_START, FIRST_PANEL, C_START, FIRST_COLUMN, STARTS };

#define PANEL_ROW (BITS == 4 ? 16 : WIDTH)
// Weights that are read for the first time come from memory. OpenCL's own prefetch does nothing on PoCL.
#if IS_CPU && defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#else
#define PREFETCH(address)
#endif
#define UNROLLED _Pragma("unroll") for

// For CPUs. A work item takes `span` rows of one panel, and keeps a tile of ROWS by WIDTH sums in registers.
kernel void register_tiles(PRODUCT, long span, long panels_first) {
  enum { VECTORS = WIDTH / 16 };
  const long panel = get_global_id(panels_first ? 0 : 1);
  const long first_row = get_global_id(panels_first ? 1 : 0) * span;
  const long end_row = min(first_row + span, rows);
  const long depth = run_count * run, first_column = panel * WIDTH;
  if (first_column >= columns || first_row >= rows) return;
  starts += get_global_id(2) * STARTS;
  a += starts[A_START];
  b += (starts[FIRST_PANEL] + panel) * depth * PANEL_ROW;
  const long c_start = starts[C_START] + first_column * c_step;
  const long addend_start = starts[C_START] + first_column * addend_step;
  const long count = columns - first_column;

  V scales[VECTORS], shifts[VECTORS];
  for (int v = 0; v < VECTORS; ++v) {
    scales[v] = SCALE_AT(starts[FIRST_COLUMN] + first_column + v * 16, count - v * 16);
    shifts[v] = SHIFT_AT(starts[FIRST_COLUMN] + first_column + v * 16, count - v * 16);
  }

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
    V sums[ROWS][VECTORS];
    UNROLLED(int i = 0; i < ROWS; ++i) UNROLLED(int v = 0; v < VECTORS; ++v) sums[i][v] = 0;

    global const B* weights = b;
#if BITS
    global const float* step = steps + (starts[FIRST_PANEL] + panel) * ((depth + block - 1) / block) * 2 * WIDTH;
    V unit[VECTORS], zero[VECTORS];
    long left = 0;
#endif
    for (long r = 0; r < run_count; ++r) {
      long at = runs[r];
      for (global const B* end = weights + run * PANEL_ROW; weights != end; weights += PANEL_ROW, at += A_IS_DENSE ? 1 : a_step) {
        PREFETCH(weights + 4096 / sizeof(B));
        PREFETCH(weights + 4160 / sizeof(B));
        V w[VECTORS];
#if BITS
        if (left-- == 0) {
          UNROLLED(int v = 0; v < VECTORS; ++v) unit[v] = vload16(v, step), zero[v] = vload16(VECTORS + v, step);
          step += 2 * WIDTH;
          left = block - 1;
        }
        UNROLLED(int v = 0; v < VECTORS; ++v) {
          const int16 bytes = convert_int16(((global const uchar16*)weights)[BITS == 4 ? 0 : v]);
          w[v] = (convert_float16(BITS == 4 ? bytes >> 4 * v & 15 : bytes) - zero[v]) * unit[v];
        }
#else
        UNROLLED(int v = 0; v < VECTORS; ++v) w[v] = load16_B(weights, v * 16);
#endif
        UNROLLED(int i = 0; i < ROWS; ++i) {
          const V x = load_A(sources[i], at);
          UNROLLED(int v = 0; v < VECTORS; ++v) sums[i][v] += x * w[v];
        }
      }
    }

    // A copy that a loop may index, so that the sums stay in registers and the epilogue is compiled once.
    V tile[ROWS][VECTORS];
    UNROLLED(int i = 0; i < ROWS; ++i) UNROLLED(int v = 0; v < VECTORS; ++v) tile[i][v] = sums[i][v] * scales[v] + shifts[v];
    _Pragma("nounroll") for (int i = 0; i < ROWS && row + i < end_row; ++i) {
      const long c_at = c_start + image * c_image + place * c_place;
      const long addend_at = addend_start + image * addend_image + place * addend_place;
      UNROLLED(int v = 0; v < VECTORS; ++v) {
        if (v * 16 >= count) break;
        V x = tile[i][v];
        if (addend) x += beta * fetch_C(addend, addend_at + v * 16 * addend_step, addend_step, count - v * 16);
        put_C(c, c_at + v * 16 * c_step, c_step, count - v * 16, activated(x, low, high));
      }
      if (++place == height * width) place = 0, ++image;
    }
  }
}

// For GPUs. A work-group of 8 by 16 takes 64 rows of a panel of 32 columns. It stages 16 steps of the depth at a time
// in local memory, and each work item keeps 4 by 4 sums.
kernel void local_tiles(PRODUCT) {
  enum { TILE_ROWS = 64, TILE_DEPTH = 16, ITEMS = 128 };
  local float left[TILE_DEPTH][TILE_ROWS + 1];
  local float right[TILE_DEPTH][WIDTH];
  local long row_starts[TILE_ROWS];
  const int x = get_local_id(0), y = get_local_id(1), item = y * 8 + x;
  const long depth = run_count * run, places = height * width;
  const long first_row = get_group_id(1) * TILE_ROWS, first_column = get_group_id(0) * WIDTH;
  global const long* own = starts + get_global_id(2) * STARTS;
  const long panel = own[FIRST_PANEL] + get_group_id(0);
  if (item < TILE_ROWS) {
    const long row = min(first_row + item, rows - 1);
    row_starts[item] = own[A_START] + row / places * a_image + row % places / width * a_line + row % width * a_place;
  }
  float sums[4][4] = {{0}};
  barrier(CLK_LOCAL_MEM_FENCE);

  for (long first = 0; first < depth; first += TILE_DEPTH) {
    const long k = first + item % TILE_DEPTH;
    const long at = k < depth ? runs[k / run] + k % run * a_step : 0;
    for (int i = item / TILE_DEPTH; i < TILE_ROWS; i += ITEMS / TILE_DEPTH) {
      left[item % TILE_DEPTH][i] = k < depth ? load_A(a, row_starts[i] + at) : 0;
    }
    for (int j = item / WIDTH, n = item % WIDTH; j < TILE_DEPTH; j += ITEMS / WIDTH) {
      const long row = min(first + j, depth - 1);
#if BITS
      global const float* step = steps + (panel * ((depth + block - 1) / block) + row / block) * 2 * WIDTH;
      const int byte = b[(panel * depth + row) * PANEL_ROW + n % PANEL_ROW];
      const float weight = ((BITS == 4 ? byte >> n / 16 * 4 & 15 : byte) - step[WIDTH + n]) * step[n];
#else
      const float weight = load_B(b, (panel * depth + row) * WIDTH + n);
#endif
      right[j][n] = first + j < depth ? weight : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < TILE_DEPTH; ++j) {
      UNROLLED(int i = 0; i < 4; ++i) UNROLLED(int n = 0; n < 4; ++n) sums[i][n] += left[j][y + 16 * i] * right[j][x + 8 * n];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int i = 0; i < 4; ++i) {
    for (int n = 0; n < 4; ++n) {
      const long row = first_row + y + 16 * i, column = first_column + x + 8 * n;
      if (row >= rows || column >= columns) continue;
      const long image = row / places, place = row % places;
      float sum = sums[i][n] * SCALE_AT(own[FIRST_COLUMN] + column, 1) + SHIFT_AT(own[FIRST_COLUMN] + column, 1);
      if (addend) sum += beta * load_C(addend, own[C_START] + image * addend_image + place * addend_place + column * addend_step);
      store_C(c, own[C_START] + image * c_image + place * c_place + column * c_step, activated(sum, low, high));
    }
  }
}
