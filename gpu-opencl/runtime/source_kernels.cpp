#include "runtime/source_kernels.h"

#include <fmt/format.h>

#include "operators/strided.h"
#include "runtime/includes.h"
#include "runtime/kernel_text.h"

namespace onnxray::opencl {
namespace {

bool is_narrow_float(ElementType type) { return type == ElementType::Float16 || type == ElementType::BFloat16; }

std::string text_of(const std::string& source, const Launch& launch) {
  std::string text;
  for (const auto& [name, type] : launch.types) {
    text += fmt::format("#define {} {}\n", name, spelled(is_narrow_float(type) ? ElementType::Float : type));
  }
  for (const auto& [name, value] : launch.macros) text += fmt::format("#define {} {}\n", name, value);
  return text + source;
}

/// The node's inputs or outputs as the kernel sees them.
struct SeenOperands {
  void add(StepRecorder& step, const Operand& stored) {
    const bool is_narrow = is_narrow_float(stored.type);
    const Operand& seen = operands.emplace_back(is_narrow ? step.scratch(ElementType::Float, stored.shape) : stored);
    types.push_back(seen ? Type::tensor(seen.type, Shape(seen.shape.begin(), seen.shape.end())) : Type());
  }
  [[nodiscard]] Operand at(size_t index) const { return index < operands.size() ? operands[index] : Operand(); }

  std::vector<Operand> operands;
  std::vector<Type> types;
};

void record_source_kernel(const SourceKernel& kernel, const std::string& source, StepRecorder& step) {
  SeenOperands inputs;
  SeenOperands outputs;
  for (size_t i = 0; i < step.input_count(); ++i) {
    inputs.add(step, step.input(i));
    if (is_narrow_float(step.input(i).type)) copy_all(step, step.input(i), inputs.at(i));
  }
  for (size_t i = 0; i < step.output_count(); ++i) outputs.add(step, step.output(i));

  const Launch launch = kernel.launch(LaunchContext(step.node(), step.definition(), inputs.types, outputs.types));
  const std::string text = text_of(source, launch);
  std::vector<Argument> arguments;
  // Other nodes may read an input later, so a kernel that could write it gets a copy.
  const auto protected_input = [&](const Operand& input) {
    if (input.home != Operand::Home::Input || input.size() == 0 || bit_width(input.type) < 8 ||
        step.only_reads(text, kernel.entry, arguments.size())) {
      return input;
    }
    Operand copy = step.scratch(input.type, input.shape);
    copy_all(step, input, copy);
    return copy;
  };
  for (const Launch::Argument& argument : launch.arguments) {
    if (const auto* input = std::get_if<Launch::Input>(&argument))
      arguments.emplace_back(protected_input(inputs.at(input->index)));
    if (const auto* output = std::get_if<Launch::Output>(&argument)) arguments.emplace_back(outputs.at(output->index));
    if (const auto* integer = std::get_if<int64_t>(&argument)) arguments.emplace_back(*integer);
    if (const auto* real = std::get_if<float>(&argument)) arguments.emplace_back(*real);
    if (const auto* table = std::get_if<Sizes>(&argument)) arguments.emplace_back(*table);
  }
  // What a faulty kernel leaves unwritten must not show old memory, which may even hold the right result.
  for (const Operand& output : outputs.operands) {
    if (output && output.size() > 0 && is_among(output.type, Types::Movable))
      fill_with(step, output, scalar_of(step, output.type, 0));
  }
  step.launch(text, kernel.entry, arguments, launch.global, launch.local);

  for (size_t i = 0; i < step.output_count(); ++i) {
    if (is_narrow_float(step.output(i).type)) copy_all(step, outputs.at(i), step.output(i));
  }
}

}  // namespace

Implementation implementation_of(const SourceKernel& kernel) {
  return {.record = [&kernel, source = with_includes(kernel)](
                        StepRecorder& step) { record_source_kernel(kernel, source, step); },
          .types = Types::Packed,
          .refuses = [&kernel](const Query& node) { return kernel.refuses ? kernel.refuses(node) : Refusal(); }};
}

}  // namespace onnxray::opencl
