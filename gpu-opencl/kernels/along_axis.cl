// A work item for each of `count` lines of `length` elements, which lie `inner` apart.

#define EACH_LINE global const T *x, long count, long length, long inner
#define BEGIN                         \
  const long line = get_global_id(0); \
  if (line >= count) return;          \
  const long start = line / inner * length * inner + line % inner

kernel void arg_extreme(EACH_LINE, global long* y, long largest, long last, RANGE) {
  BEGIN;
  long found = range_first == 0 ? 0 : y[line];
  T_value best = load_T(x, start + found * inner);
  for (long i = range_first; i < range_end; ++i) {
    const T_value value = load_T(x, start + i * inner);
    if ((largest ? value > best : value < best) || (last && value == best)) {
      best = value;
      found = i;
    }
  }
  y[line] = found;
}

// `carried` has 8 bytes for each line, from one range to the next.
kernel void accumulate(EACH_LINE, global T* y, global ulong* carried, long multiplies, long reverse, long exclusive,
                       RANGE) {
  BEGIN;
#if T_IS_FLOAT
  const float2 before = range_first == 0 ? (float2)(multiplies, 0) : as_float2(carried[line]);
  float total = before.s0, lost = before.s1;
#else
  ulong total = range_first == 0 ? multiplies : carried[line];
#endif
  for (long i = range_first; i < range_end; ++i) {
    const long at = start + (reverse ? length - 1 - i : i) * inner;
    if (exclusive) store_T(y, at, total);
#if T_IS_FLOAT
    // Kahan's summation, so that the error does not grow with the length.
    const float term = load_T(x, at) - lost, next = multiplies ? total * term : total + term;
    lost = multiplies || !isfinite(next) ? 0 : (next - total) - term;
    total = next;
#else
    total = multiplies ? total * load_T(x, at) : total + load_T(x, at);
#endif
    if (!exclusive) store_T(y, at, total);
  }
#if T_IS_FLOAT
  carried[line] = as_ulong((float2)(total, lost));
#else
  carried[line] = total;
#endif
}

// Whether element i comes after element j in the result. NaN is the largest; of equals, the earlier comes first.
INLINE bool ranks_behind(global const T* x, long inner, bool largest, long i, long j) {
  const T_value a = load_T(x, (largest ? i : j) * inner), b = load_T(x, (largest ? j : i) * inner);
  if (a != a || b != b) return a != a && b != b ? i > j : b != b;
  return a == b ? i > j : a < b;
}

// Puts `index` at `hole` or below it, in a heap whose root ranks behind all others.
INLINE void sink(global const T* x, long inner, bool largest, global long* heap, long size, long hole, long index) {
  for (long child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
    if (child + 1 < size && ranks_behind(x, inner, largest, heap[(child + 1) * inner], heap[child * inner])) ++child;
    if (!ranks_behind(x, inner, largest, heap[child * inner], index)) break;
    heap[hole * inner] = heap[child * inner];
  }
  heap[hole * inner] = index;
}

// Of its length + k steps, k build the heap, the next pass over the other elements, and the last k empty the heap.
kernel void top_k(EACH_LINE, global T* values, global long* indices, long k, long largest, RANGE) {
  BEGIN;
  x += start;
  const long first = line / inner * k * inner + line % inner;
  global long* heap = indices + first;
  for (long i = range_first; i < range_end; ++i) {
    if (i < k) {
      sink(x, inner, largest, heap, k, k - 1 - i, k - 1 - i);
    } else if (i < length) {
      if (ranks_behind(x, inner, largest, heap[0], i)) sink(x, inner, largest, heap, k, 0, i);
    } else {
      const long size = length + k - 1 - i, last = heap[0];
      sink(x, inner, largest, heap, size, 0, heap[size * inner]);
      heap[size * inner] = last;
      if (values) values[first + size * inner] = x[last * inner];
    }
  }
}

// `terms` gets each sample's loss, and then each one's weight.
kernel void losses(EACH_LINE, global const I* labels, global const W* weights, global float* terms, long ignores,
                   long ignored, FAULT) {
  BEGIN;
  const long label = load_I(labels, line);
  terms[line] = terms[count + line] = 0;
  if (ignores && label == ignored) return;
  if (label < 0 || label >= length) {
    FAIL();
    return;
  }
  const float weight = weights ? load_W(weights, label) : 1;
  terms[line] = -weight * load_T(x, start + label * inner);
  terms[count + line] = weight;
}
