// Rewrites of the types that a model declares.

#include <algorithm>

#include "editing.h"
#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// Returns whether there was a dimension to bind.
bool bind_type(Type& type, const Bindings& sizes) {
  if (type.kind == Type::Kind::Optional && type.inner) {
    Type content = *type.inner;
    const bool bound = bind_type(content, sizes);
    type = Type::optional(std::move(content));
    return bound;
  }
  bool bound = false;
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    Dim& dim = (*type.shape)[axis];
    if (const std::optional<int64_t> size = dim.is_integer() ? std::nullopt : dim.evaluate(sizes)) {
      dim = *size;
      bound = true;
    }
  }
  return bound;
}

/// An output's own name for a size is part of the model's interface. One that an input has too is a claim.
Type with_own_names(Type proved, const Type& declared, const ShapeInference& shapes) {
  if (!proved.shape || !declared.shape || proved.shape->size() != declared.shape->size()) return proved;
  for (size_t axis = 0; axis < proved.shape->size(); ++axis) {
    Dim& dim = (*proved.shape)[axis];
    const Dim& name = (*declared.shape)[axis];
    const auto is_input_name = [&](const auto& input_dim) { return input_dim.first == name.to_string(); };
    if (!dim.is_integer() && name.is_symbol() && std::ranges::none_of(shapes.input_dims(), is_input_name)) dim = name;
  }
  return proved;
}

}  // namespace

void bind_dims(RewriteContext& context) {
  Bindings sizes;
  for (const auto& [name, range] : context.shapes().input_dims()) {
    if (range.low == range.high) sizes[name] = range.low;
  }
  for (const Value* input : context.model().graph().inputs()) {
    Type type = input->declared_type();
    if (!bind_type(type, sizes)) continue;
    context.model().edit(*input).declare_type(std::move(type));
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
  const auto declare = [&](const Value* value) {
    if (value == nullptr || !(intermediates || value->is_output() || value->is_input())) return;
    Type type = shapes.declaration(*value);
    if (type.kind == Type::Kind::Unknown) return;
    if (value->is_output() && value->graph().parent() == nullptr) {
      type = with_own_names(std::move(type), value->declared_type(), shapes);
    }
    model.edit(*value).declare_type(std::move(type));
  };
  for (const Graph* graph : model.graphs()) {
    if (graph->parent() != nullptr) std::ranges::for_each(graph->inputs(), declare);
    for (const Value* weight : graph->initializers()) {
      if (weight->is_input()) continue;
      // The tensor says it all, and a folded value's old declaration may name its sizes.
      weight->is_output() ? declare(weight) : model.edit(*weight).declare_type({});
    }
    for (const Node* node : graph->nodes()) std::ranges::for_each(node->outputs(), declare);
  }
}

}  // namespace onnxray::rewrites
