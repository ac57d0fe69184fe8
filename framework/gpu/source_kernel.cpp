#include "source_kernel.h"

namespace onnxray::gpu {
namespace {

bool is_narrow_float(ElementType type) { return type == ElementType::Float16 || type == ElementType::BFloat16; }

/// The node's inputs or outputs as the kernel sees them.
struct SeenOperands {
  void add(Recorder& step, const Operand& stored) {
    const bool is_narrow = is_narrow_float(stored.type);
    const Operand& seen = operands.emplace_back(is_narrow ? step.scratch(ElementType::Float, stored.shape) : stored);
    types.push_back(seen ? Type::tensor(seen.type, Shape(seen.shape.begin(), seen.shape.end())) : Type());
  }

  std::vector<Operand> operands;
  std::vector<Type> types;
};

void record_source_kernel(const SourceKernel& kernel, const SourceLauncher& launcher, Recorder& step) {
  SeenOperands inputs;
  SeenOperands outputs;
  for (size_t i = 0; i < step.input_count(); ++i) {
    inputs.add(step, step.input(i));
    if (is_narrow_float(step.input(i).type)) step.copy_all(step.input(i), inputs.operands[i]);
  }
  for (size_t i = 0; i < step.output_count(); ++i) outputs.add(step, step.output(i));

  Launch launch = kernel.launch(LaunchContext(step.node(), step.definition(), inputs.types, outputs.types));
  for (auto& [name, type] : launch.types) type = is_narrow_float(type) ? ElementType::Float : type;
  // What a faulty kernel leaves unwritten must not show old memory, which may even hold the right result.
  for (const Operand& output : outputs.operands) {
    if (output && output.size() > 0 && is_among(output.type, Types::Movable)) step.clear(output);
  }
  launcher(step, launch, inputs.operands, outputs.operands);

  for (size_t i = 0; i < step.output_count(); ++i) {
    if (is_narrow_float(step.output(i).type)) step.copy_all(outputs.operands[i], step.output(i));
  }
}

}  // namespace

Implementation implementation_of(const SourceKernel& kernel, SourceLauncher launcher) {
  return {.record = [&kernel,
                     launcher = std::move(launcher)](Recorder& step) { record_source_kernel(kernel, launcher, step); },
          .types = Types::Packed,
          .refuses = kernel.refuses};
}

}  // namespace onnxray::gpu
