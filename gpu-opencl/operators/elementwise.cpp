// Element-wise formulas with broadcasting.

#include <fmt/format.h>

#include <algorithm>

#include "runtime/step.h"

namespace onnxray::opencl {
namespace {

/// The inputs of a kernel, and the names that its formulas know them by.
struct KernelInputs {
  /// A constant of one float becomes an argument, which keeps all its precision.
  void add(const StepRecorder& step, const Operand& input) {
    if (const std::optional<float> number = step.number_in(input)) {
      names.push_back(fmt::format("((V)number{})", numbers.size()));
      number_parameters += fmt::format("float number{},", numbers.size());
      numbers.emplace_back(*number);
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

}  // namespace

void StepRecorder::map(const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
                       const Operand& result) {
  KernelInputs used;
  bool all_are_floats = is_floating(result.type);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (gpu::reads_operand(formulas, i)) {
      used.add(*this, inputs[i]);
      all_are_floats = all_are_floats && is_floating(inputs[i].type);
    } else {
      used.names.emplace_back();
    }
  }
  std::string code;
  for (const std::string& formula : formulas) {
    const std::string name = fmt::format("t{}", used.names.size());
    code += fmt::format("const VALUE(Y) {} = {};", name, with_operands(formula, used.names, "(VALUE(Y))"));
    used.names.push_back(name);
  }
  if (gpu::divides_integers(formulas)) {
    used.number_parameters += "FAULT,";
    used.numbers.emplace_back(Fault{std::string(gpu::zero_divisor)});
  }

  std::vector<Sizes> strides;
  for (const Operand& tensor : used.tensors) strides.push_back(ops::broadcast_strides(tensor.shape, result.rank()));
  strides.push_back(ops::strides_of(result.shape));
  std::vector<Sizes> axes = gpu::merged_axes(result.shape, strides);
  if (axes.empty()) axes.emplace_back(strides.size() + 1, 1);
  const bool is_cpu = device().is_cpu;
  const bool has_vectors = is_cpu && all_are_floats;
  // Rows that would leave most of a vector empty give way to the next axis.
  if (has_vectors && axes.size() > 1 && axes[0][0] < 8 && axes[1][0] > axes[0][0]) std::swap(axes[0], axes[1]);
  const int64_t length = std::max<int64_t>(axes[0][0], 1);
  const int64_t rows = result.size() / length;
  // An integer power loops over the bits of its exponent.
  const int64_t span = !is_cpu ? 1 : (code.find("whole_power") != std::string::npos ? 256 : 4096);
  const int64_t height = std::max<int64_t>(span / std::max<int64_t>(length, 8), 1);
  Sizes table;
  for (const Sizes& axis : axes) table.insert(table.end(), axis.begin(), axis.end());

  KernelCall call = kernel("elementwise.cl", "elementwise");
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

}  // namespace onnxray::opencl
