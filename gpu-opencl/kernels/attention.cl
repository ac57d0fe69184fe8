#include "lines.cl"

DECLARE_CHUNKS(S)
DECLARE_CHUNKS(B)
DECLARE_CHUNKS(T)

#define SHOW(at_stage, i, value) \
  if (SHOWS && stage == at_stage) write_T(shown, i, ROOM(i), value)

// A line is the scores of one query. onnxray/gpu/attention.h explains the parameters.
kernel void weigh_scores(global S* scores, long heads, long queries, long first_query, global const B* bias,
                         long bias_batch, long bias_head, long bias_query, long bias_key, float cap, long covered,
                         global const long* lengths, long behind, long ahead, long unmasked_query, long past,
                         global const long* pasts, long window, global const K* sinks, global T* shown, long shown_head,
                         long stage, long keeps_nan, long zeroes_nan, LINES) {
  BEGIN_LINE;
  const long query = first_query + line.outer % queries;
  const long head = line.outer / queries % heads, batch = line.outer / queries / heads;
  if (bias) bias += batch * bias_batch + head * bias_head + query * bias_query;
  if (SHOWS) shown += (batch * heads + head) * shown_head + query * line.length;
  long end = lengths ? clamp(lengths[batch], 0L, covered) : covered;
  const long position = add_sat(pasts ? max(pasts[batch], 0L) : 0L, past + query);
  if (ahead >= 0 && query != unmasked_query) end = clamp(add_sat(add_sat(position, ahead), 1L), 0L, end);
  long begin = window < 0 ? 0 : max(end - window, 0L);
  if (behind >= 0) begin = clamp(sub_sat(position, behind), begin, end);

  const float sink = sinks ? load_K(sinks, head) : -INFINITY;
  Chunk peak = keeps_nan ? sink : fmax(sink, -FLT_MAX);
  EACH_CHUNK(i) {
    Chunk score = READ(S, scores, i);
    SHOW(0, i, score);
    if (CAPS) score = cap * tanh(score / cap);
    SHOW(1, i, score);
    if (bias && i < covered) score += bias_key ? read_B(bias, i, covered - i) : (Chunk)load_B(bias, 0);
    score = POSITIONS(i) >= (int)begin && POSITIONS(i) < (int)end ? score : (Chunk)(-INFINITY);
    SHOW(2, i, score);
    WRITE(S, scores, i, score);
    peak = LARGER(peak, score);
  }
  JOIN(peak, LARGER);
  Chunk total = 0;
  EACH_CHUNK(i) {
    const Chunk weight = exp_of_negative(READ(S, scores, i) - peak);
    total += within(ROOM(i), weight, 0);
    WRITE(S, scores, i, weight);
  }
  JOIN(total, PLUS);
  total += exp_of_negative(sink - peak);
  const Chunk factor = total == 0 ? (Chunk)0 : 1 / total;
  EACH_CHUNK(i) {
    Chunk weight = READ(S, scores, i) * factor;
    if (zeroes_nan) weight = weight == weight ? weight : (Chunk)0;
    SHOW(3, i, weight);
    WRITE(S, scores, i, weight);
  }
}
