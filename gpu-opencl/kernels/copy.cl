#include "walk.cl"

kernel void copy_rows(global const T* x, long x_start, global T* y, long y_start, global const long* walk, long rows,
                      long columns, long x_step, long y_step) {
  EACH_SPAN(span, rows, columns) {
    const long4 at = locate(walk, span.row);
    global const T* from = x + x_start + at.s0;
    global T* to = y + y_start + at.s1;
    if (x_step == 1 && y_step == 1) {
      COPY_SPAN(from, to, span)
    } else if (x_step == 0 && y_step == 1) {
      const T value = *from;
      EACH_COLUMN(i, span) to[i] = value;
    } else {
      EACH_COLUMN(i, span) to[i * y_step] = from[i * x_step];
    }
  }
}

// Both transposes set y[row * y_step + column] to x[column * x_step + row], a block of height by width at a time.
typedef struct {
  long row, column, matrix;
} Block;

INLINE Block block_of(long number, long rows, long columns, long height, long width) {
  const long across = (columns + width - 1) / width, down = (rows + height - 1) / height;
  const Block block = {number / across % down * height, number % across * width, number / across / down};
  return block;
}

kernel void transpose_in_registers(global const T* x, long x_start, global T* y, long y_start, global const long* walk,
                                   long rows, long columns, long x_step, long y_step, long height, long width) {
  const Block block = block_of(get_global_id(0), rows, columns, height, width);
  const long4 at = locate(walk, block.matrix);
  const long end_row = min(block.row + height, rows), end_column = min(block.column + width, columns);
  for (long row = block.row; row < end_row; row += 16) {
    for (long column = block.column; column < end_column; column += 16) {
      global const T* from = x + x_start + at.s0 + column * x_step + row;
      global T* to = y + y_start + at.s1 + row * y_step + column;
      const long tall = min(end_row - row, 16L), wide = min(end_column - column, 16L);
      if (tall < 16 || wide < 16) {
#pragma nounroll
        for (long i = 0; i < tall; ++i) {
#pragma nounroll
          for (long j = 0; j < wide; ++j) to[i * y_step + j] = from[j * x_step + i];
        }
        continue;
      }
      ROW tile[16], next[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) tile[i] = vload16(0, from + i * x_step);
        // Each round rotates the eight bits of an element's position by one, so four exchange its row and column.
#pragma unroll
      for (int round = 0; round < 4; ++round) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          next[i] = (ROW)(tile[2 * i].even, tile[2 * i + 1].even);
          next[i + 8] = (ROW)(tile[2 * i].odd, tile[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < 16; ++i) tile[i] = next[i];
      }
#pragma unroll
      for (int i = 0; i < 16; ++i) vstore16(tile[i], 0, to + i * y_step);
    }
  }
}

kernel void transpose_in_local_memory(global const T* x, long x_start, global T* y, long y_start,
                                      global const long* walk, long rows, long columns, long x_step, long y_step,
                                      long height, long width) {
  local T tile[16][17];
  const Block block = block_of(get_group_id(0), rows, columns, height, width);
  const long4 at = locate(walk, block.matrix);
  const long i = get_local_id(0), j = get_local_id(1);
  if (block.row + i < rows && block.column + j < columns)
    tile[j][i] = x[x_start + at.s0 + (block.column + j) * x_step + block.row + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (block.row + j < rows && block.column + i < columns)
    y[y_start + at.s1 + (block.row + j) * y_step + block.column + i] = tile[i][j];
}

kernel void compute(global const A* as, long a_start, global const B* bs, long b_start, global Y* y, long y_start,
                    float p, global const long* walk, long rows, long columns, long a_step, long b_step, long y_step) {
  EACH_SPAN(span, rows, columns) {
    const long4 at = locate(walk, span.row);
    EACH_COLUMN(i, span) {
      const A_value a = load_A(as, a_start + at.s0 + i * a_step);
      const B_value b = load_B(bs, b_start + at.s1 + i * b_step);
      store_Y(y, y_start + at.s2 + i * y_step, FORMULA);
    }
  }
}

// For each axis, the last one first, `table` has its size and then the offset in x for each index, or -1.
kernel void remap(global const T* x, global const T* filler, global T* y, global const long* table, long rank,
                  long rows) {
  const long columns = table[0];
  EACH_SPAN(span, rows, columns) {
    global const long* axis = table;
    long start = 0, rest = span.row;
    bool inside = true;
    for (long next = 1; next < rank; ++next) {
      axis += axis[0] + 1;
      const long offset = axis[1 + rest % axis[0]];
      rest /= axis[0];
      inside = inside && offset >= 0;
      start += offset;
    }
    EACH_COLUMN(i, span) y[span.row * columns + i] = inside && table[1 + i] >= 0 ? x[start + table[1 + i]] : *filler;
  }
}
