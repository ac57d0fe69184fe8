// RNN, GRU and LSTM: one product for the inputs of all steps, then launches that run through time.

#include "onnxray/opkit/recurrent.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "operators/operators.h"
#include "operators/tiles.h"

namespace onnxray::opencl {
namespace {

std::string formula_of(const ops::GateFunction& function) {
  static const std::map<std::string_view, std::string_view> formulas = {{"sigmoid", "sigmoid(x)"},
                                                                        {"tanh", "tanh(x)"},
                                                                        {"relu", "at_least(x, 0.0f)"},
                                                                        {"softsign", "x / (1.0f + fabs(x))"},
                                                                        {"softplus", "softplus(x)"},
                                                                        {"leakyrelu", "x < 0.0f ? $0 * x : x"},
                                                                        {"thresholdedrelu", "x >= $0 ? x : (V)0"},
                                                                        {"elu", "x < 0.0f ? $0 * expm1(x) : x"},
                                                                        {"affine", "$0 * x + $1"},
                                                                        {"scaledtanh", "$0 * tanh($1 * x)"},
                                                                        {"hardsigmoid", "hard_sigmoid(x, $0, $1)"}};
  return with_operands(formulas.at(function.name), {gpu::float_literal(static_cast<float>(function.alpha)),
                                                    gpu::float_literal(static_cast<float>(function.beta))});
}

void define_activations(KernelCall& call, const std::vector<std::vector<ops::GateFunction>>& by_direction) {
  for (size_t i = 0; i < 3; ++i) {
    const auto own = [&](const auto& functions) { return i < functions.size() ? formula_of(functions[i]) : "x"; };
    const std::string first = own(by_direction.front());
    const std::string last = own(by_direction.back());
    call.define(std::array{"F", "G", "H"}[i],
                first == last ? first : fmt::format("direction ? ({}) : ({})", last, first));
  }
}

void record_recurrent(StepRecorder& step, ops::Cell cell) {
  namespace at = ops::recurrent_input;
  const Operand x = step.input(0);
  const bool batch_first = ops::is_batch_first(step);
  const int64_t batch = x.shape[batch_first ? 0 : 1];
  const int64_t rows = x.shape[0] * x.shape[1];
  const Operand r = step.input(2);
  const int64_t directions = r.shape[0];
  const int64_t hidden = r.shape[2];
  const Operand projected = step.scratch(ElementType::Float, {rows, directions * r.shape[1]});
  step.multiply({rows,
                 projected.shape[1],
                 x.shape[2],
                 {x, x.shape[2], 1},
                 {step.input(1), 1, x.shape[2]},
                 {projected, projected.shape[1], 1}});

  gpu::RightFactors by_gate{r, hidden, hidden, 1, hidden, {}};
  for (int64_t gate = 0; gate < directions * ops::gate_count(cell); ++gate)
    by_gate.starts.push_back(gate * hidden * hidden);
  const Operand weights = pack_floats(step, by_gate, 16).weights;

  // Small cells gain less from more cores than a launch for each tick would cost.
  const int64_t lanes = step.device().is_cpu ? 16 : 1;
  const bool takes_all_units = step.device().is_cpu && hidden <= 256;
  const int64_t span = takes_all_units ? std::max<int64_t>(hidden, 1) : lanes;
  const int64_t steps = x.shape[batch_first ? 1 : 0];
  const bool resets_first = cell == ops::Cell::Gru && step.attribute<int64_t>("linear_before_reset", 0) == 0;
  const bool last_goes_back = ops::directions_of(step).back();
  KernelCall call = step.kernel("recurrent.cl", "run_through_time");
  define_activations(call, ops::gate_functions(step, cell, directions));
  call.type("T", x.type)
      .type("R", weights.type)
      .type("I", type_or(step.input(at::lengths), ElementType::Int32))
      .define("GATES", ops::gate_count(cell))
      .define("RESETS_FIRST", resets_first ? 1 : 0)
      .define("LANES", lanes)
      .arguments({projected, weights, step.input(at::bias), step.input(at::lengths), step.input(at::hidden),
                  step.input(at::cell), step.input(at::peepholes)})
      .arguments({step.output(0), step.output(1), step.output(2),
                  step.scratch(ElementType::Float, {batch * directions, 4 * hidden})})
      .arguments({steps, batch, directions, hidden, batch_first, last_goes_back})
      .arguments({step.attribute<float>("clip", std::numeric_limits<float>::infinity()),
                  step.attribute<int64_t>("input_forget", 0), span,
                  Fault{"sequence_lens has a length that the input lacks"}});
  const int64_t each_tick = takes_all_units ? parts_of(hidden, lanes) * (hidden + 16) + 2 : most_iterations;
  for (KernelCall& range : call.in_ranges(1 + steps * (resets_first ? 2 : 1), each_tick))
    range.over_tasks({parts_of(hidden, span), batch, directions});
}

Refusal refuse_unlike_weights(const Query& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    const ElementType type = node.input_type(input).element_type;
    if (node.has_input(input) && input != ops::recurrent_input::lengths &&
        (!is_floating(type) || type != node.input_type(0).element_type))
      return "its inputs are not all of one float type";
  }
  return {};
}

}  // namespace

void add_recurrent(Implementations& table) {
  const auto add = [&](std::string_view name, ops::Cell cell) {
    table.add("", name,
              {.record = with_own_kernels([cell](StepRecorder& step) { record_recurrent(step, cell); }),
               .types = Types::Computable,
               .refuses = refuse_unlike_weights});
  };
  add("RNN", ops::Cell::Plain);
  add("GRU", ops::Cell::Gru);
  add("LSTM", ops::Cell::Lstm);
}

}  // namespace onnxray::opencl
