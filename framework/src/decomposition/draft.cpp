#include "onnxray/rewrite/draft.h"

namespace onnxray::rewrites {
namespace {

AnalysisSettings stated_settings(const RewriteContext& context) {
  AnalysisSettings settings;
  const InputSignature& inputs = context.shapes().inputs();
  for (const InputSignature::Axis& axis : inputs.axes()) {
    if (!inputs.assumptions().dims.contains(axis.name)) continue;
    settings.input_types[axis.input->name()] = inputs.type(*axis.input);
    if (!axis.is_bound()) settings.dims[axis.name] = axis.range;
  }
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  settings.options["shape"]["premises"] = std::string("strict");
  return settings;
}

}  // namespace

Draft::Draft(const RewriteContext& context, Model& model, std::optional<Discontinuities> guarded)
    : registry(context.registry()), model(model), settings(stated_settings(context)), guarded_(guarded) {}

Draft::Draft(const Draft& other, Model& clone)
    : registry(other.registry), model(clone), settings(other.settings), guarded_(other.guarded_) {}

int Draft::opset() const {
  const auto imported = model.opsets().find("");
  return imported != model.opsets().end() ? imported->second : 0;
}

void Draft::begin_sweep() {
  if (!std::exchange(is_stale_, false)) return;
  shapes_ = std::make_shared<ShapeInference>(registry, model, inference_options(settings));
  shapes_->infer_model();
  inferred_values_ = model.value_capacity();
  if (!guarded_) return;
  const auto type_of = [shapes = shapes_](const Value& value) -> const Type& { return shapes->type(value); };
  guard_.emplace(registry, model, type_of, *guarded_);
  // The guard reads the model when it is first asked, which must be before any edit.
  for (const Node* node : model.graph().nodes()) static_cast<void>(guard_->allows(*node));
}

Inferred Draft::known(const Value& value) const {
  if (value.is_fixed_initializer()) return Inferred::of(value.initializer());
  Inferred inferred = value.id() < inferred_values_ ? (*shapes_)[value] : Inferred();
  const Type& declared = value.declared_type();
  if (inferred.type.kind == Type::Kind::Unknown && declared.is_tensor())
    inferred.type = Type::tensor(declared.element_type);
  return inferred;
}

bool Draft::may_round(const Node& node) const { return !guarded_ || guard_->allows(node); }

const Node& Draft::origin(const Node& node) const {
  const auto found = origins_.find(&node);
  return found != origins_.end() ? *found->second : node;
}

}  // namespace onnxray::rewrites
