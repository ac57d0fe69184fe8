// GATES is 1 for an RNN, 3 for a GRU and 4 for an LSTM. F, G and H are the activations, of x and `direction`.
//
// Time passes in ticks. Tick 0 sets the state, and then each step takes one, or two for a GRU that RESETS_FIRST.
// A work item takes `span` units of one sequence in one direction. Unless those are all, a launch takes one tick.

#include "functions.cl"

DECLARE_LANES(T)
DECLARE_PLAIN(Room, float)
DECLARE_LANES(Room)

#define OF_UNITS(T, p, at) fetch_##T(p, (at) + unit, 1, hidden - unit)
#define SET_UNITS(T, p, at, value) put_##T(p, (at) + unit, 1, hidden - unit, value)
#define OR_ZERO(p, at) (p ? OF_UNITS(T, p, at) : (V)0)
#define CLIPPED(x) at_most(at_least(x, -limit), limit)
#define FROM_INPUT(gate) (OF_UNITS(Room, input, (gate)*hidden) + OR_ZERO(bias, (gate)*hidden))
#define SUM(gate) (FROM_INPUT(gate) + recalled[gate])
#define LSTM_GATE(gate) f(CLIPPED(SUM(gate) + OR_ZERO(peepholes, (gate)*hidden) * c), direction)

INLINE V f(V x, long direction) { return F; }
INLINE V g(V x, long direction) { return G; }
INLINE V h(V x, long direction) { return H; }

// Sets `recalled` for the gates from `first` up to `end`. Each gate's weights are in panels of 16 units.
#if LANES == 16
#define load_weights load16_R
#else
#define load_weights load_R
#endif
#define RECALL(first, end, state)                                                                      \
  UNROLLED(int gate = first; gate < end; ++gate) recalled[gate] = 0;                                   \
  for (long k = 0; k < hidden; ++k) {                                                                  \
    UNROLLED(int gate = first; gate < end; ++gate) {                                                   \
      const long at = ((gate * panels + unit / 16) * hidden + k) * 16 + unit % 16;                     \
      recalled[gate] += room[(state) + k] * load_weights(r, at);                                       \
    }                                                                                                  \
  }                                                                                                    \
  UNROLLED(int gate = first; gate < end; ++gate) recalled[gate] += OR_ZERO(bias, (GATES + gate) * hidden)

// `room` has 4 * hidden floats for each sequence and direction: the states of even and of odd steps, an LSTM's cell or
// a GRU's update gate, and a GRU's state after its reset.
kernel void run_through_time(global const float* projected, global const R* r, global const T* bias,
                             global const I* lengths, global const T* first_h, global const T* first_c,
                             global const T* peepholes, global T* y, global T* last_h, global T* last_c,
                             global float* room, long steps, long batch, long directions, long hidden,
                             long batch_first, long last_goes_back, float limit, long couples_gates, long span, FAULT,
                             RANGE) {
  const long entry = get_global_id(1), direction = get_global_id(2), panels = (hidden + 15) / 16;
  const long first_unit = get_global_id(0) * span, end_unit = min(first_unit + span, hidden);
  const long inner = 2 * hidden, reset = 3 * hidden;
  room += (entry * directions + direction) * 4 * hidden;
  r += direction * GATES * panels * hidden * 16;
  if (bias) bias += direction * 2 * GATES * hidden;
  if (peepholes) peepholes += direction * 3 * hidden;
  const long stated = lengths ? load_I(lengths, entry) : steps, length = clamp(stated, 0L, steps);
  if (stated != length) FAIL();
  const long state = (batch_first ? entry * directions + direction : direction * batch + entry) * hidden;
  const long y_start = batch_first ? (entry * steps * directions + direction) * hidden : state;
  const long y_step = (batch_first ? 1 : batch) * directions * hidden;

  for (long tick = range_first; tick < range_end; ++tick) {
    const long count = (tick + RESETS_FIRST) / (1 + RESETS_FIRST) - 1;
    const long time = last_goes_back && direction == directions - 1 && count < length ? length - 1 - count : count;
    const long old = (count & 1) * hidden;
    const long row = batch_first ? entry * steps + time : time * batch + entry;
    global const float* input = projected + (row * directions + direction) * GATES * hidden;
    for (long unit = first_unit; unit < end_unit; unit += LANES) {
      V recalled[GATES], next = 0, c = 0;
      if (tick == 0) {
        if (length > 0) next = OR_ZERO(first_h, state), c = OR_ZERO(first_c, state);
      } else if (count < length) {
#if GATES == 1
        RECALL(0, 1, old);
        next = f(CLIPPED(SUM(0)), direction);
#elif GATES == 4
        RECALL(0, 4, old);
        c = OF_UNITS(Room, room, inner);
        const V admit = LSTM_GATE(0), forget = couples_gates ? 1 - admit : LSTM_GATE(2);
        c = forget * c + admit * g(CLIPPED(SUM(3)), direction);
        next = LSTM_GATE(1) * h(c, direction);
#else
        const V before = OF_UNITS(Room, room, old);
#if RESETS_FIRST
        if (tick % 2 == 1) {
          RECALL(0, 2, old);
          SET_UNITS(Room, room, inner, f(CLIPPED(SUM(0)), direction));
          SET_UNITS(Room, room, reset, f(CLIPPED(SUM(1)), direction) * before);
          continue;
        }
        RECALL(2, 3, reset);
        const V update = OF_UNITS(Room, room, inner);
#else
        RECALL(0, 3, old);
        const V update = f(CLIPPED(SUM(0)), direction);
        recalled[2] *= f(CLIPPED(SUM(1)), direction);
#endif
        next = (1 - update) * g(CLIPPED(SUM(2)), direction) + update * before;
#endif
      }
      if (y && tick > 0) SET_UNITS(T, y, y_start + time * y_step, next);
      if (count >= length) continue;
      SET_UNITS(Room, room, hidden - old, next);
      if (GATES == 4) SET_UNITS(Room, room, inner, c);
      if (count != length - 1) continue;
      if (last_h) SET_UNITS(T, last_h, state, next);
      if (last_c) SET_UNITS(T, last_c, state, c);
    }
  }
}
