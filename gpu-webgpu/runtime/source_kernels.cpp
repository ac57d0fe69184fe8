#include "runtime/source_kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/step.h"

namespace onnxray::webgpu {
namespace {

/// The type of 32 bits in which a user's kernel sees these elements.
ElementType seen_type(const StepRecorder& step, ElementType type) {
  if (!is_among(type, gpu::Types::Computable)) step.fail(fmt::format("a WGSL kernel cannot take {}", name_of(type)));
  return is_floating(type) ? type : (is_signed(type) ? ElementType::Int32 : ElementType::UInt32);
}

/// Integers of 64 bits end the run unless they fit.
Operand seen_copy(StepRecorder& step, const Operand& tensor) {
  const ElementType type = seen_type(step, tensor.type);
  if (type == tensor.type) return tensor;
  Operand copy = step.scratch(type, tensor.shape);
  step.launch(step.kernel("narrow.wgsl")
                  .reads("x", tensor, As::Whole)
                  .writes("y", copy, As::Whole)
                  .fault("an integer does not fit the 32 bits that its WGSL kernel has")
                  .over(tensor.size()));
  return copy;
}

void launch_source(StepRecorder& step, const SourceKernel& kernel, const Launch& launch,
                   const std::vector<Operand>& inputs, const std::vector<Operand>& outputs) {
  Sizes items = launch.global;
  if (items.empty() || items.size() > 3 || std::ranges::min(items) < 0)
    step.fail(
        fmt::format("the work items are [{}]; they take one to three sizes, none negative", fmt::join(items, ", ")));
  items.resize(3, 1);
  KernelCall call(step.context(), kernel.file.empty() ? kernel.entry : kernel.file, kernel.source);
  for (const auto& [name, type] : launch.types)
    call.code(fmt::format("alias {} = {};\n", name, spelled(As::Array, seen_type(step, type))));
  for (const auto& [name, value] : launch.macros) call.code(fmt::format("const {} = {};\n", name, value));

  std::string numbers;
  std::set<std::string> declared;
  std::vector<std::pair<Operand, Operand>> results;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const Launch::Argument& argument = launch.arguments[i];
    const std::string field = fmt::format("argument{}", i);
    if (const auto* integer = std::get_if<int64_t>(&argument)) call.fields({{field, *integer}});
    if (const auto* real = std::get_if<float>(&argument)) call.fields({{field, *real}});
    if (std::holds_alternative<int64_t>(argument) || std::holds_alternative<float>(argument)) {
      numbers += ", onnxray_u." + field;
      continue;
    }
    if (i >= launch.names.size()) step.fail(fmt::format("argument {} of its WGSL kernel needs a name", i));
    const std::string& name = launch.names[i];
    if (!declared.insert(name).second) continue;
    const auto* input = std::get_if<Launch::Input>(&argument);
    const auto* output = std::get_if<Launch::Output>(&argument);
    Operand tensor;
    if (input != nullptr && input->index < inputs.size()) tensor = inputs[input->index];
    if (output != nullptr && output->index < outputs.size()) tensor = outputs[output->index];
    if (const auto* list = std::get_if<Sizes>(&argument)) tensor = step.upload(Tensor::of({std::ssize(*list)}, *list));
    call.code(fmt::format("const has_{} = {};\n", name, static_cast<bool>(tensor)));
    const Operand seen = tensor ? seen_copy(step, tensor) : step.scalar(ElementType::Float, 0);
    output != nullptr ? call.writes(name, seen, As::Array) : call.reads(name, seen, As::Array);
    if (output != nullptr && tensor && seen.type != tensor.type) results.emplace_back(seen, tensor);
  }
  call.fields({{"width", items[0]}, {"height", items[1]}})
      .code(fmt::format("fn onnxray_run(id: i32) {{\n  let row = id / onnxray_u.width;\n"
                        "  {}(vec3(id % onnxray_u.width, row % onnxray_u.height, row / onnxray_u.height){});\n}}\n",
                        kernel.entry, numbers));
  step.launch(call.over(element_count(items)));
  for (const auto& [seen, tensor] : results)
    step.map({tensor.type == ElementType::Bool ? "!is_equal($0, whole(0))" : "$0"}, {seen}, tensor);
}

}  // namespace

gpu::SourceLauncher launcher_of(const SourceKernel& kernel) {
  return [&kernel](gpu::Recorder& step, const Launch& launch, const auto& inputs, const auto& outputs) {
    launch_source(static_cast<StepRecorder&>(step), kernel, launch, inputs, outputs);
  };
}

}  // namespace onnxray::webgpu
