// Rewrites of the types that a model declares.

#include <algorithm>
#include <cctype>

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

bool are_declared_alike(const Node& sum) {
  const std::optional<Shape>& first = sum.input(0)->declared_type().shape;
  return first && first == sum.input(1)->declared_type().shape && std::ranges::none_of(*first, &Dim::is_unknown);
}

/// Whether it is an Add that only a layer normalization reads, which may be spelled out.
bool is_normalized_sum(const RewriteContext& context, const Node& node) {
  if (!is_op(context, &node, "Add") || node.output(0) == nullptr) return false;
  const std::span<const Use> uses = node.output(0)->uses();
  const auto readers = [&](const char* op_type) {
    return std::ranges::count_if(uses, [&](const Use& use) { return is_op(context, use.node, op_type); });
  };
  const auto normalizing = readers("LayerNormalization") + readers("ReduceMean");
  return normalizing == 1 && normalizing + readers("Sub") == std::ssize(uses);
}

/// ONNX Runtime fuses such a sum with its reader if both terms have shapes that are spelled alike, and on the CPU its
/// SkipLayerNormalization is slower than the two nodes. So one size gets another spelling.
void spell_terms_apart(RewriteContext& context, const Node& sum) {
  const Value* term = sum.input(is_read_once(sum.input(0)) && !sum.input(0)->is_input() ? 0 : 1);
  if (!are_declared_alike(sum) || term->producer() == nullptr || term->is_output()) return;
  Type type = term->declared_type();
  Shape& shape = type.shape.value();
  const auto size = std::ranges::find_if_not(shape, &Dim::is_integer);
  if (size == shape.end()) return;
  std::string text = size->to_string();
  const auto is_named = [&](const InputSignature::Axis& axis) { return axis.name == text; };
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const bool is_identifier =
      std::ranges::all_of(text, is_letter) && std::isdigit(static_cast<unsigned char>(text[0])) == 0;
  if (!is_identifier && std::ranges::any_of(context.shapes().inputs().axes(), is_named)) {
    if (text.find_first_of("{}") != std::string::npos) return;
    text = '{' + text + '}';
  }
  *size = Dim::symbol(text + " + 0*0");
  context.model().edit(*term).declare_type(std::move(type));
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
  std::vector<const Node*> sums;
  if (intermediates && context.option<bool>("residuals_apart")) sums = all_nodes(model);
  std::erase_if(sums,
                [&](const Node* node) { return !is_normalized_sum(context, *node) || are_declared_alike(*node); });
  shapes.declare(model, [&](const Value& value) { return intermediates || value.is_output() || value.is_input(); });
  for (const Node* sum : sums) spell_terms_apart(context, *sum);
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
