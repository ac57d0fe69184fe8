#include "operators/elementwise.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/opkit/fusions.h"
#include "onnxray/opkit/indexing.h"
#include "operators/formulas.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

/// How tensors broadcast to a result, with as few axes as can be. Each axis is its size and then a stride for each
/// tensor; the innermost comes first.
std::vector<Sizes> merged_axes(const std::vector<Operand>& tensors, const Sizes& shape) {
  std::vector<Sizes> strides;
  strides.reserve(tensors.size());
  for (const Operand& tensor : tensors) strides.push_back(ops::broadcast_strides(tensor.shape, shape.size()));
  std::vector<Sizes> axes;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    Sizes entry = {shape[axis]};
    for (const Sizes& own : strides) entry.push_back(own[axis]);
    const auto continues = [&](int64_t inner, int64_t outer) { return inner * axes.back()[0] == outer; };
    if (!axes.empty() && std::equal(axes.back().begin() + 1, axes.back().end(), entry.begin() + 1, continues)) {
      axes.back()[0] *= entry[0];
    } else {
      axes.push_back(std::move(entry));
    }
  }
  if (axes.empty()) axes.emplace_back(tensors.size() + 1, 1);
  return axes;
}

/// Before opset 7, attributes place the second operand along the first.
Operand placed_second_operand(const StepRecorder& step) {
  constexpr int numpy_broadcasting_opset = 7;
  const size_t rank = step.input(0).rank();
  Operand second = step.input(1);
  if (!step.node().domain().empty() || step.opset() >= numpy_broadcasting_opset || second.rank() >= rank) return second;
  if (step.node().op_type() == "PRelu") {
    if (second.rank() == 1) second.shape.resize(rank - 1, 1);
  } else if (step.attribute<int64_t>("broadcast", 0) != 0 && step.has_attribute("axis") && second.rank() != 0) {
    second.shape.resize(rank - step.axis(step.attribute<int64_t>("axis"), rank), 1);
  }
  return second;
}

std::vector<Operand> all_inputs(const StepRecorder& step) {
  std::vector<Operand> inputs;
  for (size_t i = 0; i < step.input_count(); ++i) inputs.push_back(step.input(i));
  return inputs;
}

void record_formula(StepRecorder& step) {
  std::vector<Operand> inputs = all_inputs(step);
  if (step.has_input(1)) inputs[1] = placed_second_operand(step);
  FormulaInputs given{{}, step.output(0).type};
  for (const Operand& input : inputs) given.types.push_back(input.type);
  if (step.is_constant(1) && inputs[1].size() == 1) given.exponent = step.known(1).item<double>();
  const std::optional<std::string> formula = formula_of(step, given);
  if (!formula) step.fail(fmt::format("it is not defined for {}", name_of(inputs[0].type)));
  map_elements(step, {*formula}, inputs, step.output(0));
}

void record_chain(StepRecorder& step) {
  map_elements(step, step.attribute<std::vector<std::string>>("formulas"), all_inputs(step), step.output(0));
}

void record_scale_shift(StepRecorder& step) {
  const Operand x = step.input(0);
  Sizes along(x.rank() - step.axis(step.attribute<int64_t>("axis"), x.rank()), 1);
  along[0] = step.input(1).size();
  map_elements(step, {"$0 * $1 + $2", with_operands(formula_of(ops::FusedActivation::of(step)), {"$3"})},
               {x, step.input(1).reshaped(along), step.input(2).reshaped(along)}, step.output(0));
}

void record_bit_cast(StepRecorder& step) {
  Operand x = step.input(0);
  Operand y = step.output(0);
  if (bit_width(x.type) != bit_width(y.type)) {
    step.fail("it needs all 32 bits of a float");
  }
  const bool gives_bool = y.type == ElementType::Bool;
  x.shape = y.shape = {byte_size(x.type, x.size())};
  x.type = y.type = ElementType::UInt8;
  map_elements(step, {gives_bool ? "$0 != 0" : "$0"}, {x}, y);
}

/// The inputs of a kernel, and the names that its formulas know them by.
struct KernelInputs {
  /// A constant of one float becomes an argument, which keeps all its precision.
  void add(const StepRecorder& step, const Operand& input) {
    if (input.constant != nullptr && input.size() == 1 && is_floating(input.type)) {
      names.push_back(fmt::format("((V)number{})", numbers.size()));
      number_parameters += fmt::format("float number{},", numbers.size());
      numbers.emplace_back(step.known(input.index).item<float>());
      return;
    }
    names.push_back(fmt::format("x{}", tensors.size()));
    tensors.push_back(input.size() == 1 ? input.reshaped({}) : input);
  }

  std::vector<std::string> names;
  std::vector<Operand> tensors;
  std::vector<Argument> numbers;
  std::string number_parameters;
};

bool mentions(const std::vector<std::string>& formulas, std::string_view word) {
  return std::any_of(formulas.begin(), formulas.end(),
                     [&](const std::string& formula) { return formula.find(word) != std::string::npos; });
}

}  // namespace

void map_elements(StepRecorder& step, const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
                  const Operand& result) {
  KernelInputs used;
  bool all_are_floats = is_floating(result.type);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (mentions(formulas, fmt::format("${}", i))) {
      used.add(step, inputs[i]);
      all_are_floats = all_are_floats && is_floating(inputs[i].type);
    } else {
      used.names.emplace_back();
    }
  }
  std::string code;
  for (const std::string& formula : formulas) {
    const std::string name = fmt::format("t{}", used.names.size());
    code += fmt::format("const VALUE(Y) {} = {};", name, with_operands(formula, used.names));
    used.names.push_back(name);
  }
  if (mentions(formulas, "QUOTIENT") || mentions(formulas, "REMAINDER")) {
    used.number_parameters += "FAULT,";
    used.numbers.emplace_back(Fault{"an integer divisor must not be 0"});
  }

  std::vector<Operand> tensors = used.tensors;
  tensors.push_back(result);
  std::vector<Sizes> axes = merged_axes(tensors, result.shape);
  const bool is_cpu = step.device().is_cpu;
  const bool has_vectors = is_cpu && all_are_floats;
  // Rows that would leave most of a vector empty give way to the next axis.
  if (has_vectors && axes.size() > 1 && axes[0][0] < 8 && axes[1][0] > axes[0][0]) std::swap(axes[0], axes[1]);
  const int64_t length = std::max<int64_t>(axes[0][0], 1);
  const int64_t rows = result.size() / length;
  // An integer power loops over the bits of its exponent.
  const int64_t span = !is_cpu ? 1 : (mentions(formulas, "whole_power") ? 256 : 4096);
  const int64_t height = std::max<int64_t>(span / std::max<int64_t>(length, 8), 1);
  Sizes table;
  for (const Sizes& axis : axes) table.insert(table.end(), axis.begin(), axis.end());

  KernelCall call = step.kernel("elementwise.cl", "elementwise");
  std::string each_input;
  for (size_t i = 0; i < used.tensors.size(); ++i) {
    call.type(fmt::format("X{}", i), used.tensors[i].type).arguments({used.tensors[i]});
    each_input += fmt::format("F({0}, X{0}) ", i);
  }
  call.type("Y", result.type)
      .define("LANES", has_vectors ? 16 : 1)
      .define("EACH_INPUT(F)", each_input)
      .define("NUMBERS", used.number_parameters)
      .define("FORMULA", code + "result = " + used.names.back() + ";")
      .arguments(used.numbers)
      .arguments({result, table, axes.size() - 1, rows, length, span, height})
      .over_tasks({parts_of(rows, height) * parts_of(length, span)});
}

Operand as_floats(StepRecorder& step, const Operand& tensor) {
  if (tensor.type == ElementType::Float) return tensor;
  Operand floats = step.scratch(ElementType::Float, tensor.shape);
  Operand source = tensor;
  if (source.size() == 1) source.constant = nullptr;
  map_elements(step, {"$0"}, {source}, floats);
  return floats;
}

void add_elementwise(Implementations& table) {
  // Each input is a parameter of the kernel, and OpenCL promises 1024 bytes of those.
  constexpr size_t most_inputs = 100;
  const auto refuses = [](const Query& node) {
    return node.input_count() > most_inputs ? Refusal("it has more than 100 inputs") : std::nullopt;
  };
  for (const auto& [domain, name] : operators_with_formulas()) {
    table.add(domain, name,
              {.record = record_formula, .types = Types::Computable, .refuses = refuses, .in_place = true});
  }
  table.add("", "BitCast", {.record = record_bit_cast, .types = Types::Movable, .in_place = true});
  for (const char* chain : {"Elementwise", "Piecewise"})
    table.add(fusion::domain, chain, {.record = record_chain, .in_place = true});
  table.add(fusion::domain, "ScaleShift", {.record = record_scale_shift, .in_place = true});
}

}  // namespace onnxray::opencl
