#include "walk.cl"

// The offset that the tuple at `at` stands for, or -1 if an index is out of range.
INLINE long address(global const I* indices, long at, global const long* limits, long width) {
  long offset = 0;
  for (long entry = 0; entry < width; ++entry) {
    const long index = load_I(indices, at + entry), size = limits[2 * entry];
    if (index < -size || index >= size) return -1;
    offset += (index < 0 ? index + size : index) * limits[2 * entry + 1];
  }
  return offset;
}

kernel void gather(global const T* x, global const I* indices, global T* y, global const long* walk,
                   global const long* limits, long width, long blocks, long length, FAULT) {
  EACH_SPAN(span, blocks, length) {
    const long4 at = locate(walk, span.row);
    const long offset = address(indices, at.s1, limits, width);
    if (offset < 0) {
      FAIL();
      return;
    }
    COPY_SPAN(x + at.s0 + offset, y + span.row * length, span)
  }
}

// Gather on the last axis, where a block is one element and all rows have the same indices.
kernel void gather_columns(global const T* x, global const I* indices, global T* y, long rows, long size, long columns,
                           FAULT) {
  EACH_SPAN(span, rows, columns) {
    EACH_COLUMN(i, span) {
      const long given = load_I(indices, i), index = given < 0 ? given + size : given;
      if (index < 0 || index >= size) {
        FAIL();
        return;
      }
      y[span.row * columns + i] = x[span.row * size + index];
    }
  }
}

kernel void scatter(global const T* updates, global const I* indices, global T* y, global const long* walk,
                    global const long* limits, long width, long lines, long length, long index_step,
                    long update_step, FAULT, RANGE, long span_elements) {
  EACH_SPAN(span, lines, length) {
    const long4 at = locate(walk, span.row);
    for (long turn = range_first; turn < range_end; ++turn) {
      const long offset = address(indices, at.s1 + turn * index_step, limits, width);
      if (offset < 0) {
        FAIL();
        return;
      }
      global const T* from = updates + (at.s2 + turn * update_step) * length;
      global T* to = y + at.s0 + offset;
#ifdef COMBINED
      EACH_COLUMN(i, span) {
        const T_value a = load_T(to, i), b = load_T(from, i);
        store_T(to, i, COMBINED);
      }
#else
      COPY_SPAN(from, to, span)
#endif
    }
  }
}

kernel void write_into_cache(global const T* update, global const I* starts, global T* cache, long rows, long length,
                             long fresh, long capacity, long per_batch, long circular, FAULT) {
  EACH_SPAN(span, rows, length) {
    const long outer = span.row / fresh;
    const long start = starts ? load_I(starts, outer / per_batch) : 0;
    if (!circular && (start < 0 || start > capacity - fresh)) {
      FAIL();
      return;
    }
    const long position = (start % capacity + capacity + span.row % fresh) % capacity;
    COPY_SPAN(update + span.row * length, cache + (outer * capacity + position) * length, span)
  }
}

kernel void reverse_sequence(global const T* x, global const I* lengths, global T* y, long first_size, long second_size,
                             long block, long time_axis, FAULT) {
  EACH_SPAN(span, first_size * second_size, block) {
    const long first = span.row / second_size, second = span.row % second_size;
    const long time = time_axis ? second : first;
    const long length = load_I(lengths, time_axis ? first : second);
    if (length < 0 || length > (time_axis ? second_size : first_size)) {
      FAIL();
      return;
    }
    const long shift = time < length ? length - 1 - 2 * time : 0;
    COPY_SPAN(x + (span.row + shift * (time_axis ? 1 : second_size)) * block, y + span.row * block, span)
  }
}
