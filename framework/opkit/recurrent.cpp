#include "onnxray/opkit/recurrent.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"

namespace onnxray::ops {
namespace {

GateFunction gate_function(const NodeContext& node, std::string_view name) {
  static constexpr std::array<GateFunction, 11> known = {{
      {"relu", [](double x, double, double) { return relu(x); }},
      {"tanh", [](double x, double, double) { return std::tanh(x); }},
      {"sigmoid", [](double x, double, double) { return sigmoid(x); }},
      {"softsign", [](double x, double, double) { return softsign(x); }},
      {"softplus", [](double x, double, double) { return softplus(x); }},
      {"leakyrelu", [](double x, double alpha, double) { return leaky_relu(x, alpha); }, 1, 0.01},
      // Unlike the operator of this name, it lets the threshold itself pass.
      {"thresholdedrelu", [](double x, double alpha, double) { return x >= alpha ? x : 0; }, 1},
      {"elu", [](double x, double alpha, double) { return elu(x, alpha); }, 1},
      {"affine", [](double x, double alpha, double beta) { return alpha * x + beta; }, 2},
      {"scaledtanh", scaled_tanh, 2, 1, 1},
      {"hardsigmoid", hard_sigmoid, 2, 0.2, 0.5},
  }};
  for (const GateFunction& gate : known) {
    if (boost::iequals(name, gate.name)) return gate;
  }
  node.fail(fmt::format("{} is no activation of a recurrent cell", in_quotes(name)));
}

/// One direction's part of an input whose first axis is the direction; zeros if it is omitted.
std::vector<double> direction_part(const KernelContext& node, size_t input, int64_t direction, int64_t count) {
  if (!node.has_input(input)) return std::vector<double>(buffer_length(count));
  const bool is_state = input == recurrent_input::hidden || input == recurrent_input::cell;
  const Tensor& given = node.input(input);
  const auto all = (is_state && is_batch_first(node) ? transposed(given, {1, 0, 2}) : given).to_vector<double>();
  return {all.begin() + direction * count, all.begin() + (direction + 1) * count};
}

/// The state of a batch in one direction, and the step that changes it.
class Recurrence {
 public:
  Recurrence(const KernelContext& node, Cell cell, int64_t direction, int64_t batch, int64_t hidden,
             std::vector<GateFunction> functions, const Projection& from_hidden)
      : h(direction_part(node, recurrent_input::hidden, direction, batch * hidden)),
        c(direction_part(node, recurrent_input::cell, direction, batch * hidden)),
        cell_(cell),
        direction_(direction),
        batch_(batch),
        hidden_(hidden),
        width_(gate_count(cell) * hidden),
        bias_(direction_part(node, recurrent_input::bias, direction, 2 * width_)),
        peepholes_(direction_part(node, recurrent_input::peepholes, direction, 3 * hidden)),
        functions_(std::move(functions)),
        limit_(node.attribute<float>("clip", std::numeric_limits<float>::infinity())),
        couples_gates_(node.attribute<int64_t>("input_forget", 0) != 0),
        resets_first_(cell == Cell::Gru && node.attribute<int64_t>("linear_before_reset", 0) == 0),
        from_hidden_(&from_hidden) {}

  /// Takes the projected input of each sequence; null for one that has ended.
  void step(const std::vector<const double*>& inputs) {
    inputs_ = inputs;
    recurrent_ = (*from_hidden_)(direction_, h, batch_);
    if (resets_first_) project_reset_state();
    for_each_unit([&](int64_t row, int64_t unit) {
      double& state = h[row * hidden_ + unit];
      if (cell_ == Cell::Plain) state = activate(0, sum(row, 0, unit));
      if (cell_ == Cell::Gru) state = gru_state(row, unit, state);
      if (cell_ == Cell::Lstm) state = lstm_state(row, unit, c[row * hidden_ + unit]);
    });
  }

  std::vector<double> h;
  std::vector<double> c;

 private:
  void for_each_unit(const std::function<void(int64_t, int64_t)>& visit) const {
    for (int64_t row = 0; row < batch_; ++row) {
      for (int64_t unit = 0; inputs_[row] != nullptr && unit < hidden_; ++unit) visit(row, unit);
    }
  }

  [[nodiscard]] double activate(size_t function, double x) const {
    return functions_[function](clip(x, -limit_, limit_));
  }

  /// What a gate gets from the input, and from the state times `reset`.
  [[nodiscard]] double sum(int64_t row, int64_t gate, int64_t unit, double reset = 1) const {
    const int64_t at = gate * hidden_ + unit;
    return inputs_[row][at] + bias_[at] + reset * (recurrent_[row * width_ + at] + bias_[width_ + at]);
  }

  /// Gives a GRU's last gate the projection of the state after its reset.
  void project_reset_state() {
    std::vector<double> reset = h;
    for_each_unit([&](int64_t row, int64_t unit) { reset[row * hidden_ + unit] *= activate(0, sum(row, 1, unit)); });
    const std::vector<double> projected = (*from_hidden_)(direction_, reset, batch_);
    for_each_unit([&](int64_t row, int64_t unit) {
      const int64_t at = row * width_ + 2 * hidden_ + unit;
      recurrent_[at] = projected[at];
    });
  }

  [[nodiscard]] double gru_state(int64_t row, int64_t unit, double state) const {
    const double update = activate(0, sum(row, 0, unit));
    const double reset = resets_first_ ? 1 : activate(0, sum(row, 1, unit));
    return (1 - update) * activate(1, sum(row, 2, unit, reset)) + update * state;
  }

  double lstm_state(int64_t row, int64_t unit, double& memory) const {
    const auto gate = [&](int64_t number) {
      return activate(0, sum(row, number, unit) + peepholes_[number * hidden_ + unit] * memory);
    };
    const double input = gate(0);
    const double forget = couples_gates_ ? 1 - input : gate(2);
    memory = forget * memory + input * activate(1, sum(row, 3, unit));
    return gate(1) * functions_[2](memory);
  }

  Cell cell_;
  int64_t direction_;
  int64_t batch_;
  int64_t hidden_;
  int64_t width_;
  std::vector<double> bias_;
  std::vector<double> peepholes_;
  std::vector<GateFunction> functions_;
  double limit_;
  bool couples_gates_;
  bool resets_first_;
  const Projection* from_hidden_;
  std::vector<const double*> inputs_;
  std::vector<double> recurrent_;
};

Sizes sequence_lengths(const KernelContext& node, int64_t batch, int64_t steps) {
  Sizes lengths(buffer_length(batch), steps);
  if (node.has_input(recurrent_input::lengths)) lengths = node.input(recurrent_input::lengths).to_vector<int64_t>();
  for (const int64_t length : lengths) {
    if (length < 0 || length > steps)
      node.fail(fmt::format("sequence_lens has {}, but the input has {} steps", length, steps));
  }
  return lengths;
}

/// Writes an output that was computed with the batch on its last axis but one.
void store_recurrent_output(KernelContext& node, size_t index, const Tensor& computed) {
  if (!node.has_output(index)) return;
  const auto order = index == 0 ? std::vector<size_t>{2, 0, 1, 3} : std::vector<size_t>{1, 0, 2};
  node.output(index).assign((is_batch_first(node) ? transposed(computed, order) : computed).to_vector<double>());
}

}  // namespace

int64_t gate_count(Cell cell) { return cell == Cell::Plain ? 1 : cell == Cell::Gru ? 3 : 4; }

bool is_batch_first(const NodeContext& node) { return node.attribute<int64_t>("layout", 0) != 0; }

std::vector<bool> directions_of(const NodeContext& node) {
  const size_t direction = choice_of(node, "direction", {"forward", "reverse", "bidirectional"});
  if (direction == 2) return {false, true};
  return {direction == 1};
}

std::vector<std::vector<GateFunction>> gate_functions(const NodeContext& node, Cell cell, size_t directions) {
  std::vector<std::string_view> usual = {"sigmoid", "tanh", "tanh"};
  if (cell == Cell::Gru) usual.pop_back();
  if (cell == Cell::Plain) usual = {"tanh"};
  const auto names = node.attribute<std::vector<std::string>>("activations", {});
  if (!names.empty() && names.size() < directions * usual.size())
    node.fail(fmt::format("activations has {} names, but {} are needed", names.size(), directions * usual.size()));
  const auto alphas = node.attribute<std::vector<float>>("activation_alpha", {});
  const auto betas = node.attribute<std::vector<float>>("activation_beta", {});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<std::vector<GateFunction>> functions(directions);
  for (size_t next = 0; next < directions * usual.size(); ++next) {
    GateFunction gate = gate_function(node, names.empty() ? usual[next % usual.size()] : names[next]);
    if (gate.parameters > 0 && alpha != alphas.end()) gate.alpha = *alpha++;
    if (gate.parameters > 1 && beta != betas.end()) gate.beta = *beta++;
    functions[next / usual.size()].push_back(gate);
  }
  return functions;
}

OperatorBuilder with_recurrent_attributes(OperatorBuilder definition) {
  return definition.attribute("direction", "forward")
      .attributes({"activation_alpha", "activation_beta", "activations", "clip", "hidden_size"});
}

void infer_recurrent(ShapeContext& node, Cell cell, const Shape& w, const Shape& r) {
  const Shape x = node.input(0).with_rank(3).shape();
  const bool batch_first = is_batch_first(node);
  const Dim& steps = x[batch_first ? 1 : 0];
  const Dim& batch = x[batch_first ? 0 : 1];
  const auto directions = static_cast<int64_t>(directions_of(node).size());
  gate_functions(node, cell, directions);
  const Dim hidden = node.has_attribute("hidden_size") ? node.attribute<int64_t>("hidden_size") : r.at(2);
  node.require(ge(hidden, 1), "the hidden size must be positive");
  const Dim width = hidden * gate_count(cell);
  node.require_equal(w, {directions, width, x[2]}, "W's shape and [directions, gates * hidden_size, input size]");
  node.require_equal(r, {directions, width, hidden}, "R's shape and [directions, gates * hidden_size, hidden_size]");

  const Shape state = batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  require_shape(node, recurrent_input::bias, {directions, 2 * width},
                "B's shape and [directions, 2 * gates * hidden_size]");
  require_shape(node, recurrent_input::lengths, {batch}, "the length of sequence_lens and the batch");
  require_shape(node, recurrent_input::hidden, state, "the shapes of initial_h and of the state");
  require_shape(node, recurrent_input::cell, state, "the shapes of initial_c and of the state");
  require_shape(node, recurrent_input::peepholes, {directions, 3 * hidden},
                "P's shape and [directions, 3 * hidden_size]");

  const ElementType type = node.input(0).element_type();
  node.set_output(0, type,
                  batch_first ? Shape{batch, steps, directions, hidden} : Shape{steps, directions, batch, hidden});
  for (size_t output = 1; output < node.output_count(); ++output) node.set_output(output, type, state);
}

Projection projection_by(const Tensor& weights) {
  return [elements = weights.to_vector<double>(), width = weights.shape()[1], length = weights.shape()[2]](
             int64_t direction, const std::vector<double>& x, int64_t rows) {
    std::vector<double> projected(buffer_length(element_count(Sizes{rows, width})));
    gemm(Matrix::of(x.data(), rows, length),
         Matrix::of(elements.data() + direction * width * length, width, length).transposed(), projected.data());
    return projected;
  };
}

void run_recurrent(KernelContext& node, Cell cell, int64_t hidden, const Projection& from_input,
                   const Projection& from_hidden) {
  const Tensor x = is_batch_first(node) ? transposed(node.input(0), {1, 0, 2}) : node.input(0);
  const int64_t steps = x.shape()[0];
  const int64_t batch = x.shape()[1];
  const std::vector<bool> backward = directions_of(node);
  const auto directions = static_cast<int64_t>(backward.size());
  const auto functions = gate_functions(node, cell, directions);
  Tensor y(ElementType::Double, {steps, directions, batch, hidden});
  Tensor last_h(ElementType::Double, {directions, batch, hidden});
  Tensor last_c(ElementType::Double, {directions, batch, hidden});
  const Sizes lengths = sequence_lengths(node, batch, steps);
  const auto keep = [hidden](const std::vector<double>& state, int64_t row, Tensor& target, int64_t target_row) {
    std::copy_n(state.begin() + row * hidden, hidden, target.mutable_data<double>().begin() + target_row * hidden);
  };

  for (int64_t direction = 0; direction < directions && y.size() > 0; ++direction) {
    const std::vector<double> projected = from_input(direction, x.to_vector<double>(), steps * batch);
    Recurrence state(node, cell, direction, batch, hidden, functions[direction], from_hidden);
    for (int64_t step = 0; step < steps; ++step) {
      const auto time = [&](int64_t row) { return backward[direction] ? lengths[row] - 1 - step : step; };
      std::vector<const double*> inputs(batch);
      for (int64_t row = 0; row < batch; ++row) {
        if (step < lengths[row]) inputs[row] = &projected[(time(row) * batch + row) * gate_count(cell) * hidden];
      }
      state.step(inputs);
      for (int64_t row = 0; row < batch; ++row) {
        if (inputs[row] == nullptr) continue;
        keep(state.h, row, y, (time(row) * directions + direction) * batch + row);
        keep(state.h, row, last_h, direction * batch + row);
        keep(state.c, row, last_c, direction * batch + row);
      }
    }
  }
  store_recurrent_output(node, 0, y);
  store_recurrent_output(node, 1, last_h);
  store_recurrent_output(node, 2, last_c);
}

}  // namespace onnxray::ops
