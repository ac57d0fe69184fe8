
#include <fmt/format.h>

#include <algorithm>

#include "formulas.h"
#include "onnxray/opkit/broadcasting.h"
#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/indexing.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// Before opset 7, attributes place the second operand along the first.
Operand placed_second_operand(const Recorder& step) {
  const size_t rank = step.input(0).rank();
  Operand second = step.input(1);
  if (!step.node().domain().empty() || step.opset() >= ops::first_opset_with_broadcasting || second.rank() >= rank)
    return second;
  if (step.node().op_type() == "PRelu") {
    if (second.rank() == 1) second.shape.resize(rank - 1, 1);
  } else if (step.attribute<int64_t>("broadcast", 0) != 0 && step.has_attribute("axis") && second.rank() != 0) {
    second.shape.resize(rank - step.axis(step.attribute<int64_t>("axis"), rank), 1);
  }
  return second;
}

std::vector<Operand> all_inputs(const Recorder& step) {
  std::vector<Operand> inputs;
  for (size_t i = 0; i < step.input_count(); ++i) inputs.push_back(step.input(i));
  return inputs;
}

void record_formula(Recorder& step) {
  std::vector<Operand> inputs = all_inputs(step);
  if (step.has_input(1)) inputs[1] = placed_second_operand(step);
  const Operand y = step.output(0);
  // Only Sum, Mean, Min and Max have so many.
  while (inputs.size() > step.rules().most_inputs) {
    const auto rest = inputs.begin() + static_cast<std::ptrdiff_t>(step.rules().most_inputs);
    const Operand part = step.scratch(is_floating(y.type) ? ElementType::Float : y.type, y.shape);
    step.map({joined_operands(step, step.rules().most_inputs, y.type)}, {inputs.begin(), rest}, part);
    *inputs.erase(inputs.begin(), rest - 1) = part;
  }
  FormulaInputs given{{}, y.type};
  for (const Operand& input : inputs) given.types.push_back(input.type);
  if (step.is_constant(1) && step.input(1).size() == 1) given.exponent = step.known(1).item<double>();
  const std::optional<std::string> formula = formula_of(step, given);
  if (!formula) step.fail(fmt::format("it is not defined for {}", name_of(inputs[0].type)));
  step.map({*formula}, inputs, y);
}

void record_chain(Recorder& step) {
  step.map(step.attribute<std::vector<std::string>>("formulas"), all_inputs(step), step.output(0));
}

void record_scale_shift(Recorder& step) {
  const Operand x = step.input(0);
  Sizes along(x.rank() - step.axis(step.attribute<int64_t>("axis"), x.rank()), 1);
  along[0] = step.input(1).size();
  step.map({"$0 * $1 + $2", with_operands(formula_of(ops::FusedActivation::of(step)), {"$3"})},
           {x, step.input(1).reshaped(along), step.input(2).reshaped(along)}, step.output(0));
}

void record_bit_cast(Recorder& step) {
  Operand x = step.input(0);
  Operand y = step.output(0);
  if (bit_width(x.type) != bit_width(y.type)) {
    step.fail("it needs all 32 bits of a float");
  }
  const bool gives_bool = y.type == ElementType::Bool;
  x.shape = y.shape = {byte_size(x.type, x.size())};
  x.type = y.type = ElementType::UInt8;
  step.map({gives_bool ? "smaller($0, $1)" : "$0"}, {x, step.scalar(x.type, 1)}, y);
}

}  // namespace

void add_elementwise(Implementations& table) {
  for (const auto& [domain, name] : operators_with_formulas())
    table.add(domain, name, {.record = record_formula, .types = Types::Computable, .in_place = true});
  table.add("", "BitCast", {.record = record_bit_cast, .types = Types::Movable, .in_place = true});
  for (const char* chain : {"Elementwise", "Piecewise"})
    table.add(fusion::domain, chain, {.record = record_chain, .in_place = true});
  table.add(fusion::domain, "ScaleShift", {.record = record_scale_shift, .in_place = true});
}

}  // namespace onnxray::gpu
