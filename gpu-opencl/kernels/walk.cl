// The kernels' side of gpu::Walk and operators/strided.h.

// The offsets of index number `i` of a Walk, in each of its tensors.
INLINE long4 locate(global const long* walk, long i) {
  long4 at = 0;
  const long rank = *walk++;
  for (long axis = 1; axis < rank; ++axis, walk += 5) {
    const long rest = i / walk[0];
    at += (i - rest * walk[0]) * vload4(0, walk + 1);
    i = rest;
  }
  return rank > 0 ? at + i * vload4(0, walk + 1) : at;
}

#ifdef SPAN
// A work item's share of a matrix: the columns [first, end) of some rows. That is one element, except on a CPU.
typedef struct {
  long row, end_row, first, end;
} Span;

INLINE Span first_span(long rows, long columns, long elements) {
#if IS_CPU
  const long height = max(elements / max(columns, 8L), 1L), width = elements;
  const long row = get_global_id(1) * height, first = get_global_id(0) * width;
#else
  const long height = 1, width = 1;
  const long row = get_global_id(0) / columns, first = get_global_id(0) - row * columns;
#endif
  const Span span = {row, min(row + height, rows), first, min(first + width, columns)};
  return span;
}

#define EACH_SPAN(span, rows, columns) \
  for (Span span = first_span(rows, columns, SPAN); span.row < span.end_row; ++span.row)
#define EACH_COLUMN(i, span) for (long i = span.first; i < span.end; ++i)

// Copies the span's columns of a contiguous row.
#define COPY_SPAN(from, to, span)                                                            \
  {                                                                                          \
    long i = span.first;                                                                     \
    for (; IS_CPU && i + 16 <= span.end; i += 16) vstore16(vload16(0, from + i), 0, to + i); \
    _Pragma("nounroll") for (; i < span.end; ++i)(to)[i] = (from)[i];                        \
  }
#endif
