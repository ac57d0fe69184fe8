#include "cpu/runtime/engine.h"

#include <algorithm>

#include "onnxray/opkit/fusions.h"

namespace onnxray::cpu {
namespace {

using execution::Program;

bool suits_tuned_step(const Program& program, const Node& node, const Operator& definition) {
  const bool is_fused = node.domain() == fusion::domain;
  const auto suits = [&](const Value* value) {
    if (value == nullptr) return true;
    const Type& type = program.shapes().type(*value);
    return type.is_tensor() && type.shape && (is_fused || type.shape->size() <= most_axes) &&
           type.element_type != ElementType::Unknown && type.element_type != ElementType::String &&
           bit_width(type.element_type) % 8 == 0;
  };
  return (is_fused || fusion::is_standard(definition)) && (node.output(0) != nullptr || definition.min_outputs == 0) &&
         std::ranges::all_of(node.inputs(), suits) && std::ranges::all_of(node.outputs(), suits);
}

rewrites::RoundingGuard rounding_guard(const Program& program, rewrites::Discontinuities guarded) {
  const auto type_of = [&](const Value& value) -> const Type& { return program.shapes().type(value); };
  return {program.registry(), program.model(), type_of, guarded};
}

}  // namespace

CpuEngine::CpuEngine(const Program& program, const StepMakers& table, const Settings& settings)
    : table_(table),
      settings_(settings),
      scratch_(execution::BlockPool::Use::Arenas, 2 * execution::likely_callers()),
      pool_(settings.threads, settings_.kernels, scratch_),
      storage_(program.registry(), program.model()),
      resources_{program,
                 pool_,
                 memory_,
                 settings.allows_winograd,
                 rounding_guard(program, rewrites::Discontinuities::All),
                 rounding_guard(program, rewrites::Discontinuities::BeforeLayers)} {}

execution::Step CpuEngine::step_for(const Node& node) {
  const Operator& definition = *resources_.program.interpreter().definition(node);
  const auto maker = table_.find(definition.key());
  if (maker == table_.end() || !suits_tuned_step(resources_.program, node, definition)) return {};
  if (settings_.only_checks) return {.run = [](const execution::Call&) {}};
  StepBuilder builder(resources_, node, definition);
  StepFunction kernel = maker->second(builder);
  if (!kernel) return {};
  execution::Step step = builder.step();
  step.run = [kernel = std::move(kernel), this](const execution::Call& call) { kernel({call, pool_}); };
  step.overwrites = overwritable_inputs(node);
  return step;
}

Positions CpuEngine::overwritable_inputs(const Node& node) const {
  const auto width = [&](const Value* value) {
    return bit_width(resources_.program.shapes().type(*value).element_type);
  };
  Positions inputs;
  for (size_t i = 0; i < std::min(node.inputs().size(), Positions::apart) && node.output(0) != nullptr; ++i) {
    // With narrower results, one thread would write where another has yet to read.
    if (node.input(i) == nullptr || width(node.input(i)) != width(node.output(0))) continue;
    // A product may write over its residual, but not if that is also its factor.
    if (node.domain() != fusion::domain || i == 0 || &storage_.owner(*node.input(0)) != &storage_.owner(*node.input(i)))
      inputs.insert(i);
  }
  return inputs;
}

}  // namespace onnxray::cpu
