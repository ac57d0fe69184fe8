// Puts the right factor of a product into panels of WIDTH columns: [matrix][panel][depth][WIDTH].
// Row k of the source is at `k / run * run_stride + k % run * row_stride`. A work item takes `span` rows of a panel.

#define SOURCE_LAYOUT global const long *starts, long columns, long depth, long run, long run_stride, long row_stride, \
                      long column_stride, long span

#define FOR_EACH_ROW                                                                                   \
  const long first = get_global_id(1) * WIDTH;                                                         \
  const long panel = get_global_id(2) * ((columns + WIDTH - 1) / WIDTH) + get_global_id(1);           \
  for (long k = get_global_id(0) * span; k < min(depth, (long)(get_global_id(0) + 1) * span); ++k)

#define ROW_START (starts[get_global_id(2)] + k / run * run_stride + k % run * row_stride + first * column_stride)

// Number `index` of a stream of numbers of up to 8 bits, with `flip` turning a signed one into an unsigned one.
INLINE uint number_at(global const uchar* stream, long index, long bits, uint flip) {
  const long byte = index * bits / 8;
  const uint shift = index * bits % 8;
  const uint both = stream[byte] | (shift + bits > 8 ? stream[byte + 1] << 8 : 0);
  return (both >> shift & ((1 << bits) - 1)) ^ flip;
}

kernel void pack_floats(global const T* source, global T* panels, SOURCE_LAYOUT) {
  FOR_EACH_ROW {
    global const T* from = source + ROW_START;
    global T* to = panels + (panel * depth + k) * WIDTH;
    if (column_stride == 1 && first + WIDTH <= columns) {
      for (int n = 0; n < WIDTH; n += 16) vstore16(vload16(0, from + n), 0, to + n);
    } else {
      for (int n = 0; n < WIDTH; ++n) to[n] = first + n < columns ? from[n * column_stride] : 0;
    }
  }
}

// Numbers of up to 4 bits share 8 shorts: columns 0 to 7 have the lowest 4 bits, and so on.
kernel void pack_numbers(global const uchar* source, global uchar* panels, SOURCE_LAYOUT, long bits, long flip) {
  FOR_EACH_ROW {
    const long start = ROW_START;
    global uchar* to = panels + (panel * depth + k) * (bits <= 4 ? 16 : WIDTH);
    for (int n = 0; n < WIDTH; ++n) {
      const uint number = first + n < columns ? number_at(source, start + n * column_stride, bits, flip) : 0;
      if (bits > 4) {
        to[n] = number;
      } else {
        global uchar* byte = to + n % 8 * 2 + n / 16;
        *byte = n / 8 % 2 ? *byte | number << 4 : number;
      }
    }
  }
}

// Gives each block of rows of each panel WIDTH scales and then WIDTH zero points. Those are a stream of numbers, whose
// columns are `zero_pitch` bits apart, or else floats like the scales, or else `usual_zero`.
kernel void pack_steps(global const S* scales, global const uchar* zeros, global const S* float_zeros,
                       global float* steps, long columns, long blocks, long column_stride, long block_stride,
                       long zero_pitch, long bits, long flip, long usual_zero) {
  const long block = get_global_id(0);
  if (block >= blocks) return;
  steps += ((get_global_id(2) * ((columns + WIDTH - 1) / WIDTH) + get_global_id(1)) * blocks + block) * 2 * WIDTH;
  for (int n = 0; n < WIDTH; ++n) {
    const long column = get_global_id(2) * columns + min((long)get_global_id(1) * WIDTH + n, columns - 1);
    const long at = column * column_stride + block * block_stride;
    float zero = float_zeros ? load_S(float_zeros, at) : usual_zero;
    if (zeros && zero_pitch != 0) zero = number_at(zeros + column * zero_pitch / 8, block, bits, flip);
    if (zeros && zero_pitch == 0) zero = number_at(zeros, at, bits, flip);
    steps[n] = load_S(scales, at);
    steps[WIDTH + n] = zero;
  }
}

// Bytes less their zero point, as pairs of shorts. The layout counts pairs; a run has `bytes_in_run` of the bytes.
kernel void pack_pairs(global const W* source, global short2* panels, SOURCE_LAYOUT, long bytes_in_run,
                       global const W* zeros, long zero_varies) {
  FOR_EACH_ROW {
    global const W* from = source + ROW_START;
    const bool has_second = k % run * 2 + 1 < bytes_in_run;
    for (int n = 0; n < WIDTH; ++n) {
      short2 pair = 0;
      if (first + n < columns) {
        const short zero = zeros ? zeros[(get_global_id(2) * columns + first + n) * zero_varies] : 0;
        pair.s0 = from[n * column_stride] - zero;
        if (has_second) pair.s1 = from[n * column_stride + row_stride / 2] - zero;
      }
      panels[(panel * depth + k) * WIDTH + n] = pair;
    }
  }
}
