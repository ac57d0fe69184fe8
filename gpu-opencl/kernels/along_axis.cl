// A work item for each of `count` lines of `length` elements, which lie `inner` apart.

#define EACH_LINE global const T *x, long count, long length, long inner
#define BEGIN                         \
  const long line = get_global_id(0); \
  if (line >= count) return;          \
  const long start = line / inner * length * inner + line % inner

INLINE long find_extreme(global const T* x, long length, long inner, bool largest, bool last) {
  long found = 0;
  T_value best = load_T(x, 0);
  for (long i = 1; i < length; ++i) {
    const T_value value = load_T(x, i * inner);
    if ((largest ? value > best : value < best) || (last && value == best)) {
      best = value;
      found = i;
    }
  }
  return found;
}

kernel void arg_extreme(EACH_LINE, global long* y, long largest, long last) {
  BEGIN;
  y[line] = find_extreme(x + start, length, inner, largest, last);
}

kernel void hardmax(EACH_LINE, global T* y) {
  BEGIN;
  const long peak = find_extreme(x + start, length, inner, true, false);
  for (long i = 0; i < length; ++i) store_T(y, start + i * inner, i == peak);
}

kernel void accumulate(EACH_LINE, global T* y, long multiplies, long reverse, long exclusive) {
  BEGIN;
#if T_IS_FLOAT
  float total = multiplies, lost = 0;
#else
  ulong total = multiplies;
#endif
  for (long i = 0; i < length; ++i) {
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

kernel void top_k(EACH_LINE, global T* values, global long* indices, long k, long largest) {
  BEGIN;
  x += start;
  const long first = line / inner * k * inner + line % inner;
  global long* heap = indices + first;
  for (long i = k - 1; i >= 0; --i) sink(x, inner, largest, heap, k, i, i);
  for (long i = k; i < length; ++i) {
    if (ranks_behind(x, inner, largest, heap[0], i)) sink(x, inner, largest, heap, k, 0, i);
  }
  for (long size = k - 1; size >= 0; --size) {
    const long last = heap[0];
    sink(x, inner, largest, heap, size, 0, heap[size * inner]);
    heap[size * inner] = last;
    if (values) values[first + size * inner] = x[last * inner];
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
