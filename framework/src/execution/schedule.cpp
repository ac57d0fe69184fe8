#include "execution/schedule.h"

#include <algorithm>

#include "onnxray/execution/concrete.h"
#include "onnxray/flow/walk.h"

namespace onnxray::execution {

Slot slot_of(const Tensor& tensor, bool is_for_device) {
  const DeviceMemory* device = is_for_device ? tensor.device() : nullptr;
  std::byte* data = device == nullptr ? const_cast<std::byte*>(tensor.bytes().data()) : nullptr;
  return {data, tensor.shape(), tensor.size(), device, tensor.element_type()};
}

Schedule::Schedule(const StepTable& steps, std::shared_ptr<const ArenaLayout> layout, Bindings sizes)
    : steps_(&steps),
      layout_(std::move(layout)),
      sizes_(std::move(sizes)),
      types_(steps.program().types_at(sizes_)),
      arenas_(layout_->place(sizes_)),
      caches_(steps.size()),
      extents_(types_.size()),
      graphs_(arenas_.size()) {}

const Schedule::OfGraph& Schedule::enter(const Graph& graph, const StepTable::OfGraph& steps) const {
  const std::lock_guard guard(lock_);
  std::optional<OfGraph>& kept = graphs_[steps.number];
  if (!kept) kept = work_out(graph, steps);
  return *kept;
}

Slot Schedule::outline(const Value& value) const {
  std::optional<Sizes>& shape = extents_[steps_->program().type_index(value)];
  if (!shape) shape = extents_of(type(value));
  if (!shape || std::ranges::any_of(*shape, [](int64_t size) { return size < 0; }))
    throw Error("the input sizes leave no valid tensor of " + steps_->program().shapes().type(value).to_string());
  return {nullptr, *shape, element_count(*shape), nullptr, type(value).element_type};
}

Schedule::OfGraph Schedule::work_out(const Graph& graph, const StepTable::OfGraph& steps) const {
  const Program& program = steps_->program();
  if (steps.depth > 0) program.input_sizes().check(program.shapes().inference().requirements(graph), sizes_);
  const ArenaLayout::Arena& arena = arenas_[steps.number];
  OfGraph own;
  for (const Node* node : steps.steps) {
    for_each_present(node->outputs(), [&](const Value& value) {
      if (!steps_->fits_slot(value)) return;
      const uint32_t buffer = layout_->buffer(value);
      own.outputs.push_back(
          {steps_->slot(value), outline(value), buffer == ArenaLayout::no_buffer ? nullptr : &arena.extents[buffer]});
    });
  }
  if (arena.overflows != nullptr) throw Error(arena.overflows->place(), "its output is too large for any memory");

  const auto add_known = [&](const Value& value, const Datum* datum) {
    const bool is_tensor = datum != nullptr && datum->kind() == Datum::Kind::Tensor;
    own.known.push_back({&value, steps_->slot(value), datum, is_tensor ? slot_of(datum->tensor(), false) : Slot()});
  };
  own.sized = program.sized_values(steps.recipe, sizes_, types_);
  for (size_t i = 0; i < steps.sized.size(); ++i) add_known(*steps.sized[i], &own.sized[steps.position_in_recipe[i]]);
  for (const Value* value : steps.constants)
    add_known(*value, steps_->engine().has_device() ? nullptr : &program.constant(*value));
  return own;
}

}  // namespace onnxray::execution
