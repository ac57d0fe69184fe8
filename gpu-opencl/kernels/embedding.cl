#include "walk.cl"

// `walk` locates each token in `places`; without those, the offset itself is its position.
// Without `segment_ids`, all tokens are in segment 0.
kernel void add_embeddings(global const I* ids, global const T* words, long word_rows, global const S* segment_ids,
                           global const T* segments, long segment_rows, global const P* places,
                           global const T* positions, long position_rows, global const long* walk, global float* sum,
                           long tokens, long hidden, FAULT) {
  EACH_SPAN(span, tokens, hidden) {
    const long word = load_I(ids, span.row), segment = segment_ids ? load_S(segment_ids, span.row) : 0;
    const long at = locate(walk, span.row).s0, position = places ? load_P(places, at) : at;
    if ((ulong)word >= word_rows || (ulong)position >= position_rows ||
        ((segment_ids || segments) && (ulong)segment >= segment_rows)) {
      FAIL();
      return;
    }
    EACH_COLUMN(i, span) {
      sum[span.row * hidden + i] = load_T(words, word * hidden + i) + load_T(positions, position * hidden + i) +
                                   (segments ? load_T(segments, segment * hidden + i) : 0);
    }
  }
}
