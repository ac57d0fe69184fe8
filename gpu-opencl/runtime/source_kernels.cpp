#include "runtime/source_kernels.h"

#include <fmt/format.h>

#include "runtime/includes.h"
#include "runtime/kernel_text.h"

namespace onnxray::opencl {
namespace {

std::string text_of(const std::string& source, const Launch& launch) {
  std::string text;
  for (const auto& [name, type] : launch.types) text += fmt::format("#define {} {}\n", name, spelled(type));
  for (const auto& [name, value] : launch.macros) text += fmt::format("#define {} {}\n", name, value);
  return text + source;
}

void launch_source(StepRecorder& step, const std::string& text, const std::string& entry, const Launch& launch,
                   const std::vector<Operand>& inputs, const std::vector<Operand>& outputs) {
  const auto at = [](const std::vector<Operand>& all, size_t index) {
    return index < all.size() ? all[index] : Operand();
  };
  std::vector<Argument> arguments;
  // Other nodes may read an input later, so a kernel that could write it gets a copy.
  const auto protected_input = [&](const Operand& input) {
    if (input.home != Operand::Home::Input || input.size() == 0 || bit_width(input.type) < 8 ||
        step.only_reads(text, entry, arguments.size())) {
      return input;
    }
    Operand copy = step.scratch(input.type, input.shape);
    step.copy_all(input, copy);
    return copy;
  };
  for (const Launch::Argument& argument : launch.arguments) {
    if (const auto* input = std::get_if<Launch::Input>(&argument))
      arguments.emplace_back(protected_input(at(inputs, input->index)));
    if (const auto* output = std::get_if<Launch::Output>(&argument)) arguments.emplace_back(at(outputs, output->index));
    if (const auto* integer = std::get_if<int64_t>(&argument)) arguments.emplace_back(*integer);
    if (const auto* real = std::get_if<float>(&argument)) arguments.emplace_back(*real);
    if (const auto* table = std::get_if<Sizes>(&argument)) arguments.emplace_back(*table);
  }
  step.launch(text, entry, arguments, launch.global, launch.local);
}

}  // namespace

gpu::SourceLauncher launcher_of(const SourceKernel& kernel) {
  return [&kernel, source = with_includes(kernel)](gpu::Recorder& step, const Launch& launch, const auto& inputs,
                                                   const auto& outputs) {
    launch_source(static_cast<StepRecorder&>(step), text_of(source, launch), kernel.entry, launch, inputs, outputs);
  };
}

}  // namespace onnxray::opencl
