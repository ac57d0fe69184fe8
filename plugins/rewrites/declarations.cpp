// Rewrites of the types that a model declares.

#include <algorithm>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// An output's own name for a size is part of the model's interface. One that an input has too is a claim.
Type with_own_names(Type proved, const Type& declared, const ShapeInference& shapes) {
  if (!proved.shape || !declared.shape || proved.shape->size() != declared.shape->size()) return proved;
  for (size_t axis = 0; axis < proved.shape->size(); ++axis) {
    Dim& dim = (*proved.shape)[axis];
    const Dim& name = (*declared.shape)[axis];
    const auto is_input_name = [&](const InputSignature::Axis& other) { return other.name == name.to_string(); };
    if (!dim.is_integer() && !dim.is_unknown() && name.is_symbol() &&
        std::ranges::none_of(shapes.inputs().axes(), is_input_name)) {
      dim = name;
    }
  }
  return proved;
}

}  // namespace

void bind_dims(RewriteContext& context) {
  Model& model = context.model();
  const InputSignature& inputs = context.shapes().inputs();
  for (size_t changed = inputs.declare(model); changed > 0; --changed) context.count_change();
  // The input stays, so that callers need not change.
  for (const auto& [name, value] : inputs.assumptions().values) {
    const Value& input = *model.graph().find(name);
    if (input.uses().empty()) continue;
    allow_initializers(model);
    model.edit(input).replace_uses_with(model.graph().add_initializer(model.fresh_name(name + "_value"), value));
    context.count_change();
  }
}

void discard_shapes(RewriteContext& context) {
  const auto discard = [&](const Value* value) {
    if (value == nullptr || value->is_input() || value->is_output()) return;
    if (value->declared_type().kind == Type::Kind::Unknown) return;
    context.model().edit(*value).declare_type({});
    context.count_change();
    context.refresh_shapes();
  };
  for (const Graph* graph : context.model().graphs()) {
    std::ranges::for_each(graph->initializers(), discard);
    for (const Node* node : graph->nodes()) std::ranges::for_each(node->outputs(), discard);
  }
}

void declare_shapes(RewriteContext& context) {
  const bool intermediates = context.option<bool>("intermediates");
  const ShapeInference& shapes = context.shapes();
  Model& model = context.model();
  std::vector<Type> interface;
  for (const Value* output : model.graph().outputs()) interface.push_back(output->declared_type());
  shapes.declare(model, [&](const Value& value) { return intermediates || value.is_output() || value.is_input(); });
  for (size_t i = 0; i < interface.size(); ++i) {
    const Value& output = *model.graph().outputs()[i];
    if (!output.is_input())
      model.edit(output).declare_type(with_own_names(output.declared_type(), interface[i], shapes));
  }
  for (const Graph* graph : model.graphs()) {
    // The tensor says it all.
    for (const Value* weight : graph->initializers()) {
      if (!weight->is_input() && !weight->is_output()) model.edit(*weight).declare_type({});
    }
  }
}

}  // namespace onnxray::rewrites
