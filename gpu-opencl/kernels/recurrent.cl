// GATES is 1 for an RNN, 3 for a GRU and 4 for an LSTM. A work-group of LANES runs one sequence in one direction.

#define EACH_UNIT(unit, count) for (long unit = get_local_id(0); unit < (count); unit += LANES)
#if LANES > 1
#define MEET() barrier(CLK_GLOBAL_MEM_FENCE)
#else
#define MEET()
#endif

INLINE float activation(global const float* function, float x) {
  const float alpha = function[1], beta = function[2];
  const int kind = function[0];
  if (kind == 0) return 1 / (1 + exp(-x));
  if (kind == 1 || kind == 9) return kind == 1 ? tanh(x) : alpha * tanh(beta * x);
  if (kind == 2) return x < 0 ? 0 : x;
  if (kind == 3) return x / (1 + fabs(x));
  if (kind == 4) return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
  if (kind == 5) return x < 0 ? alpha * x : x;
  if (kind == 6) return x >= alpha ? x : 0;
  if (kind == 7) return x < 0 ? alpha * expm1(x) : x;
  const float line = alpha * x + beta;
  return kind == 8 ? line : line < 0 ? 0 : line > 1 ? 1 : line;
}

INLINE float row_times_state(global const T* row, global const float* state, long count) {
  float total = 0;
  long i = 0;
#if IS_CPU
  float16 sums = 0;
  for (; i + 16 <= count; i += 16) sums += load16_T(row, i) * vload16(0, state + i);
  const float8 eight = sums.lo + sums.hi;
  const float4 four = eight.lo + eight.hi;
  total = (four.s0 + four.s1) + (four.s2 + four.s3);
#endif
#pragma nounroll
  for (; i < count; ++i) total += load_T(row, i) * state[i];
  return total;
}

INLINE float clipped(float x, float limit) {
  const float raised = x < -limit ? -limit : x;
  return raised > limit ? limit : raised;
}

#define ACTIVATE(number, x) activation(functions + 3 * (number), clipped(x, limit))
#define FROM_INPUT(gate) (input[(gate)*hidden + unit] + (bias ? load_T(bias, (gate)*hidden + unit) : 0))
#define FROM_STATE(row, state) \
  (row_times_state(r + (row)*hidden, state, hidden) + (bias ? load_T(bias, width + (row)) : 0))
#define SUM(gate) (FROM_INPUT(gate) + recurrent[(gate)*hidden + unit])
#define LSTM_GATE(gate) ACTIVATE(0, SUM(gate) + (peepholes ? load_T(peepholes, (gate)*hidden + unit) * c[unit] : 0))

// `room` has 7 * hidden floats for each work-group.
kernel void run_through_time(global const float* projected, global const T* r, global const T* bias,
                             global const I* lengths, global const T* first_h, global const T* first_c,
                             global const T* peepholes, global T* y, global T* last_h, global T* last_c,
                             global float* room, global const float* functions, long steps, long batch, long directions,
                             long hidden, long batch_first, long last_goes_back, float limit, long couples_gates,
                             long resets_first, FAULT) {
  const long entry = get_group_id(0) / directions, direction = get_group_id(0) % directions, width = GATES * hidden;
  global float *h = room + get_group_id(0) * 7 * hidden, *c = h + hidden, *reset = c + hidden,
               *recurrent = reset + hidden;
  r += direction * width * hidden;
  functions += direction * 9;
  if (bias) bias += direction * 2 * width;
  if (peepholes) peepholes += direction * 3 * hidden;
  const long stated = lengths ? load_I(lengths, entry) : steps, length = clamp(stated, 0L, steps);
  if (stated != length) FAIL();
  const long state = (batch_first ? entry * directions + direction : direction * batch + entry) * hidden;
  const long y_start = batch_first ? (entry * steps * directions + direction) * hidden : state;
  const long y_step = (batch_first ? 1 : batch) * directions * hidden;
  const bool is_split = GATES == 3 && resets_first;

  EACH_UNIT(unit, hidden) {
    h[unit] = first_h && length > 0 ? load_T(first_h, state + unit) : 0;
    c[unit] = first_c && length > 0 ? load_T(first_c, state + unit) : 0;
    for (long time = length; y && time < steps; ++time) store_T(y, y_start + time * y_step + unit, 0);
  }
  for (long count = 0; count < length; ++count) {
    const long time = last_goes_back && direction == directions - 1 ? length - 1 - count : count;
    global const float* input =
        projected + ((batch_first ? entry * steps + time : time * batch + entry) * directions + direction) * width;
    MEET();
    EACH_UNIT(row, is_split ? 2 * hidden : width) recurrent[row] = FROM_STATE(row, h);
    MEET();
#if GATES == 3
    EACH_UNIT(unit, hidden) reset[unit] = ACTIVATE(0, SUM(1)) * (is_split ? h[unit] : 1);
    MEET();
#endif
    EACH_UNIT(unit, hidden) {
#if GATES == 1
      h[unit] = ACTIVATE(0, SUM(0));
#elif GATES == 3
      const float update = ACTIVATE(0, SUM(0));
      const float recalled =
          is_split ? FROM_STATE(2 * hidden + unit, reset) : reset[unit] * recurrent[2 * hidden + unit];
      h[unit] = (1 - update) * ACTIVATE(1, FROM_INPUT(2) + recalled) + update * h[unit];
#else
      const float admit = LSTM_GATE(0), forget = couples_gates ? 1 - admit : LSTM_GATE(2);
      c[unit] = forget * c[unit] + admit * ACTIVATE(1, SUM(3));
      h[unit] = LSTM_GATE(1) * activation(functions + 6, c[unit]);
#endif
      if (y) store_T(y, y_start + time * y_step + unit, h[unit]);
    }
  }
  EACH_UNIT(unit, hidden) {
    if (last_h) store_T(last_h, state + unit, h[unit]);
    if (last_c) store_T(last_c, state + unit, c[unit]);
  }
}
