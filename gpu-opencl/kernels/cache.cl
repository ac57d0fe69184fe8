// The cache of GroupQueryAttention.

#include "walk.cl"

// Where each batch entry's new tokens start in the cache, and where its keys end. A prompt is padded at its end.
kernel void find_cache_use(global const I* last_keys, long batch, long fresh, long total, long held,
                           global long* starts, global long* ends, FAULT) {
  const long entry = get_global_id(0);
  if (entry >= batch) return;
  const long last = load_I(last_keys, entry), start = total == fresh ? 0 : last + 1 - fresh;
  const bool fits = (last >= 0 || total != fresh) && last < total && start >= 0 && start <= held;
  if (!fits) FAIL();
  starts[entry] = fits ? start : 0;
  ends[entry] = fits ? last + 1 : 0;
}

kernel void fill_cache(global const T* past, long held, global const T* fresh, long fresh_start,
                       global const long* strides, long count, global const long* starts, global T* cache, long rows,
                       long heads, long capacity, long size) {
  EACH_SPAN(span, rows, size) {
    const long head = span.row / capacity, position = span.row % capacity, token = position - starts[head / heads];
    global T* to = cache + span.row * size;
    if (token >= count) {
      EACH_COLUMN(i, span) to[i] = 0;
      continue;
    }
    global const T* from =
        token < 0 ? past + (head * held + position) * size
                  : fresh + fresh_start + head / heads * strides[0] + head % heads * strides[1] + token * strides[2];
    COPY_SPAN(from, to, span)
  }
}
