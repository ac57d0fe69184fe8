#include <doctest/doctest.h>

#include "plugins/cpu/trial.h"

namespace onnxray::testing {
namespace {

/// Adds X, B, the lengths L, the states H and C and the peepholes P.
struct Sequences {
  Sequences(Trial& trial, int64_t gates, bool is_batch_first)
      : hidden(trial.pick({1, 5, 19, 33})),
        depth(trial.odd_size()),
        direction(trial.pick({"forward", "reverse", "bidirectional"})) {
    const int64_t steps = trial.size_or_empty(6);
    const int64_t batch = trial.size_or_empty(3);
    const Tensor x = trial.random(is_batch_first ? Sizes{batch, steps, depth} : Sizes{steps, batch, depth});
    trial.input("X", is_batch_first ? trial.spoiled(x) : x);
    trial.weight("B", trial.random({directions(), 2 * gates * hidden}));
    trial.input("L", trial.integers({batch}, ElementType::Int32, 0, steps));
    for (const char* name : {"H", "C"})
      trial.input(
          name, trial.random(is_batch_first ? Sizes{batch, directions(), hidden} : Sizes{directions(), batch, hidden}));
    trial.weight("P", trial.random({directions(), 3 * hidden}));
  }

  [[nodiscard]] int64_t directions() const { return direction == "bidirectional" ? 2 : 1; }

  int64_t hidden;
  int64_t depth;
  std::string direction;
};

TEST_CASE("cpu: RNN, GRU and LSTM") {
  for_each_trial(90, [](Trial& trial) {
    const int64_t gates = trial.pick({1, 3, 4});
    const int64_t layout = trial.number(0, 1);
    const Sequences given(trial, gates, layout != 0);
    trial.weight("W",
                 trial.random({given.directions(), gates * given.hidden, given.depth}, ElementType::Float, -0.3, 0.3));
    trial.weight("R",
                 trial.random({given.directions(), gates * given.hidden, given.hidden}, ElementType::Float, -0.3, 0.3));
    std::string attributes = fmt::format("direction = \"{}\", layout = {}", given.direction, layout);
    if (trial.maybe()) attributes += gates == 4 ? ", input_forget = 1" : gates == 3 ? ", linear_before_reset = 1" : "";
    attributes += trial.pick(
        {"", "", ", clip = 0.8", R"(, activations = ["HardSigmoid", "Softsign", "Relu", "Sigmoid", "Elu", "Tanh"])"});
    const std::string inputs = trial.pick({"X, W, R", "X, W, R, B, L", "X, W, R, B, , H"});
    const bool gives_all = trial.number(0, 3) != 0;
    trial.outputs = gates == 4 ? "YH, YC" : "YH";
    trial.node("{}, {} = {} <{}> ({}{})", gives_all ? "Y" : "\"\"", trial.outputs,
               gates == 4   ? "LSTM"
               : gates == 3 ? "GRU"
                            : "RNN",
               attributes, inputs, gates == 4 && inputs.ends_with('H') ? trial.pick({", C", ", C, P"}) : "");
    if (gives_all) trial.outputs += ", Y";
    trial.check_tuned();
  });
}

TEST_CASE("cpu: DynamicQuantizeLSTM") {
  for_each_trial(20, [](Trial& trial) {
    const Sequences given(trial, 4, false);
    const ElementType type = trial.pick({ElementType::UInt8, ElementType::Int8});
    const Sizes each = trial.maybe() ? Sizes{given.directions()} : Sizes{given.directions(), 4 * given.hidden};
    trial.weight("W", trial.random({given.directions(), given.depth, 4 * given.hidden}, type));
    trial.weight("R", trial.random({given.directions(), given.hidden, 4 * given.hidden}, type));
    for (const char* name : {"ws", "rs"}) trial.weight(name, trial.random(each, ElementType::Float, 1e-3, 2e-3));
    for (const char* name : {"wz", "rz"}) trial.weight(name, trial.random(each, type));
    trial.node(
        "Y, YH, YC = com.microsoft.DynamicQuantizeLSTM <direction = \"{}\", hidden_size = {}> (X, W, R, B, L, H, C, , "
        "ws, wz, rs, rz)",
        given.direction, given.hidden);
    trial.outputs = "Y, YH, YC";
    trial.check_tuned(2e-3);  // a state may round to the next byte
  });
}

}  // namespace
}  // namespace onnxray::testing
