#include "onnxray/execution/host_step.h"

#include "onnxray/execution/concrete.h"

namespace onnxray::execution {
namespace {

/// A tensor at the value's place in the arena; None if it has no place, or does not fit there.
Datum in_arena(const Schedule& schedule, const Value& value, ElementType type, Sizes shape, std::byte* arena) {
  const ArenaLayout::Extent* extent = schedule.extent(value);
  if (extent == nullptr || type == ElementType::String || byte_size(type, element_count(shape)) > extent->bytes)
    return {};
  return Tensor::borrow(type, std::move(shape), arena + extent->offset);
}

}  // namespace

std::vector<Datum> run_on_host(const Schedule& schedule, const Node& step, std::span<const Datum> operands,
                               std::byte* arena, RunObserver* observer, const Shortcut* shortcut) {
  const bool is_view = schedule.layout().is_view(step);
  NodeHooks hooks{.observer = observer, .sizes = &schedule.sizes(), .shares_views = is_view, .shortcut = shortcut};
  if (!is_view) {
    hooks.place = [&](const Value& value, const Type& type) {
      std::optional<Sizes> shape = extents_of(type);
      return shape ? in_arena(schedule, value, type.element_type, std::move(*shape), arena) : Datum();
    };
  }
  std::vector<Datum> outputs = schedule.program().interpreter().compute(step, operands, hooks);

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Value* value = step.output(i);
    if (value == nullptr) continue;
    Datum& output = outputs[i];
    if (!fits(output, schedule.type(*value))) {
      throw UnplannedShape(step.place(), in_quotes(value->name()) + " is " + describe(output) +
                                             ", but the model can succeed only if it is " +
                                             schedule.type(*value).to_string());
    }
    Datum home;
    if (output.kind() == Datum::Kind::Tensor) {
      home = in_arena(schedule, *value, output.tensor().element_type(), output.tensor().shape(), arena);
    }
    if (home.kind() == Datum::Kind::Tensor) {
      Tensor target = home.tensor();
      if (target.bytes().data() != output.tensor().bytes().data())
        target.copy_from(output.tensor(), 0, 0, target.size());
      output = std::move(home);
    } else if (points_into(output, {arena, static_cast<size_t>(schedule.arena_bytes())})) {
      output = output.clone();
    }
  }
  return outputs;
}

}  // namespace onnxray::execution
