// RNN, GRU and LSTM: one product for the inputs of all steps, then one launch that runs through time.

#include "onnxray/opkit/recurrent.h"

#include <algorithm>

#include "operators/lines.h"
#include "operators/operators.h"
#include "operators/product.h"

namespace onnxray::opencl {
namespace {

/// For each direction, three activations, each as its number in recurrent.cl, its alpha and its beta.
Tensor activation_table(const StepRecorder& step, ops::Cell cell, int64_t directions) {
  constexpr std::array<std::string_view, 11> names = {
      "sigmoid",         "tanh", "relu",   "softsign",   "softplus",   "leakyrelu",
      "thresholdedrelu", "elu",  "affine", "scaledtanh", "hardsigmoid"};
  std::vector<float> table;
  for (const auto& functions : ops::gate_functions(step, cell, directions)) {
    for (const ops::GateFunction& function : functions) {
      const auto number = std::ranges::find(names, function.name) - names.begin();
      table.insert(table.end(),
                   {static_cast<float>(number), static_cast<float>(function.alpha), static_cast<float>(function.beta)});
    }
    table.resize(table.size() + 3 * (3 - functions.size()));
  }
  return Tensor::of({directions, 3, 3}, table);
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
  multiply(step, {rows,
                  projected.shape[1],
                  x.shape[2],
                  {x, x.shape[2], 1},
                  {step.input(1), 1, x.shape[2]},
                  {projected, projected.shape[1], 1}});

  const bool last_goes_back = ops::directions_of(step).back();
  const int64_t lanes = lanes_per_line(step);
  step.kernel("recurrent.cl", "run_through_time")
      .type("T", x.type)
      .type("I", type_or(step.input(at::lengths), ElementType::Int32))
      .define("GATES", ops::gate_count(cell))
      .define("LANES", lanes)
      .arguments({projected, r, step.input(at::bias), step.input(at::lengths), step.input(at::hidden),
                  step.input(at::cell), step.input(at::peepholes)})
      .arguments({step.output(0), step.output(1), step.output(2),
                  step.scratch(ElementType::Float, {batch * directions, 7 * hidden}),
                  step.upload(activation_table(step, cell, directions))})
      .arguments({x.shape[batch_first ? 1 : 0], batch, directions, hidden, batch_first, last_goes_back})
      .arguments({step.attribute<float>("clip", std::numeric_limits<float>::infinity()),
                  step.attribute<int64_t>("input_forget", 0), step.attribute<int64_t>("linear_before_reset", 0) == 0,
                  Fault{"sequence_lens has a length that the input lacks"}})
      .over_groups({batch * directions * lanes}, {lanes});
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
              {.record = [cell](StepRecorder& step) { record_recurrent(step, cell); },
               .types = Types::Computable,
               .refuses = refuse_unlike_weights});
  };
  add("RNN", ops::Cell::Plain);
  add("GRU", ops::Cell::Gru);
  add("LSTM", ops::Cell::Lstm);
}

}  // namespace onnxray::opencl
