#include "onnxray/rewrite/matching.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "onnxray/buffer_length.h"

namespace onnxray::rewrites {
namespace {

bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "com.microsoft"; }

/// `definition` is the one for this opset, or null.
bool has_usual_meaning(const Registry& registry, const OpName& op, const Operator* definition, int opset) {
  if (definition == nullptr) return !is_standard_domain(op.domain) && !registry.has_shape_rule(op.domain, op.op_type);
  const bool* is_opaque = definition->trait<Opaque>(opset);
  return !is_redefined(*definition) && (is_opaque == nullptr || !*is_opaque);
}

}  // namespace

bool is_standard(const Operator& definition) { return definition.plugin == "onnx" || definition.plugin == "microsoft"; }

bool is_redefined(const Operator& definition) {
  return is_standard_domain(definition.domain) && !is_standard(definition);
}

int opset_for(const RewriteContext& context, const OpName& op) {
  constexpr int last_tried = 1000;
  const Opsets& imported = context.model().opsets();
  if (const auto found = imported.find(op.domain); found != imported.end()) return found->second;
  for (int opset = 1; opset <= last_tried; ++opset) {
    if (context.registry().find_operator(op.domain, op.op_type, opset) != nullptr) return opset;
  }
  return 1;
}

bool can_write(const RewriteContext& context, const OpName& op) {
  const int opset = opset_for(context, op);
  const auto hides = [&](const Function& function) {
    return function.name == op.op_type && function.domain == op.domain;
  };
  return (!op.domain.empty() || context.model().opsets().contains("")) &&
         std::ranges::none_of(context.model().functions(), hides) &&
         has_usual_meaning(context.registry(), op, context.registry().find_operator(op.domain, op.op_type, opset),
                           opset);
}

bool is_op(const RewriteContext& context, const Node* node, const OpName& op) {
  if (node == nullptr || node->op_type() != op.op_type || node->domain() != op.domain || node->output(0) == nullptr) {
    return false;
  }
  const Operator* definition = context.registry().find_operator(*node);
  if (!has_usual_meaning(context.registry(), op, definition, node->opset())) return false;
  if (definition == nullptr) return context.model().find_function(*node) == nullptr;
  // A fused operator checks its own operands, but nothing would be left of a view's check.
  if (definition->is_view(*node) && context.shapes().checks_data(*node)) return false;
  // A node in a branch that never runs may be malformed without inference refusing the model.
  return node->inputs().size() >= definition->min_inputs && node->inputs().size() <= definition->max_inputs &&
         std::ranges::count(node->inputs().first(definition->min_inputs), nullptr) == 0;
}

const Node* made_by(const RewriteContext& context, const Value* value, const OpName& op) {
  const bool matches = value != nullptr && value->output_index() == 0 && is_op(context, value->producer(), op);
  return matches ? value->producer() : nullptr;
}

bool is_read_once(const Value* value) { return value != nullptr && value->uses().size() == 1 && !value->is_output(); }

const Node* only_reader(const RewriteContext& context, const Value* value, const OpName& op) {
  if (!is_read_once(value)) return nullptr;
  const Node* reader = value->uses()[0].node;
  return &reader->graph() == &value->graph() && is_op(context, reader, op) ? reader : nullptr;
}

const Value* other_input(const Node& node, const Value* value) { return node.input(node.input(0) == value ? 1 : 0); }

bool has_node(const Model& model, const std::function<bool(const Node*)>& test) {
  const auto in_graph = [&](const Graph* graph) { return std::ranges::any_of(graph->nodes(), std::cref(test)); };
  const auto in_body = [&](const Function& function) { return has_node(*function.body, test); };
  return std::ranges::any_of(model.graphs(), in_graph) || std::ranges::any_of(model.functions(), in_body);
}

bool refers_to_its_graph(const Model& model) {
  constexpr std::string_view training = "ai.onnx.preview.training";
  if (model.functions().empty() && !model.opsets().contains(training)) return false;
  return has_node(model, [&](const Node* node) {
    return node->op_type() == "Gradient" && node->domain() == training &&
           node->graph().model().opsets().contains(training);
  });
}

const Shape* shape_of(const RewriteContext& context, const Value* value) {
  if (value == nullptr) return nullptr;
  const Type& type = context[*value].type;
  return type.is_tensor() && type.shape ? &*type.shape : nullptr;
}

ElementType element_type_of(const RewriteContext& context, const Value* value) {
  return value != nullptr && context[*value].type.is_tensor() ? context[*value].type.element_type
                                                              : ElementType::Unknown;
}

bool holds_at(const RewriteContext& context, const Node& node, const Condition& condition) {
  return condition.is_true() || context.shapes().facts(node.graph()).proves(condition);
}

bool same_size(const RewriteContext& context, const Node& node, const Dim& a, const Dim& b) {
  return a == b || (!a.is_integer() && !b.is_integer() && holds_at(context, node, eq(a, b)));
}

bool same_shape(const RewriteContext& context, const Node& node, const Value* a, const Value* b) {
  const Shape* first = shape_of(context, a);
  const Shape* second = shape_of(context, b);
  return first != nullptr && second != nullptr && std::ranges::equal(*first, *second, [&](const Dim& x, const Dim& y) {
           return same_size(context, node, x, y);
         });
}

const Tensor* try_load(const TensorPtr& tensor) {
  try {
    return tensor ? &tensor->load() : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

TensorPtr stored_constant(const RewriteContext& context, const Value* value) {
  if (value != nullptr && value->is_fixed_initializer()) return value->initializer();
  return made_by(context, value, "Constant") != nullptr ? context[*value].content : nullptr;
}

std::optional<std::vector<double>> constant_reals(const RewriteContext& context, const Value* value) {
  const TensorPtr stored = stored_constant(context, value);
  const Tensor* tensor = stored && is_floating(stored->element_type()) ? try_load(stored) : nullptr;
  if (tensor == nullptr) return std::nullopt;
  return tensor->to_vector<double>();
}

std::optional<double> constant_scalar(const RewriteContext& context, const Value* value, const Value* partner) {
  const TensorPtr stored = stored_constant(context, value);
  if (!stored || stored->size() != 1) return std::nullopt;
  const Shape* shape = shape_of(context, partner);
  if (stored->shape().size() > (shape == nullptr ? 0 : shape->size())) return std::nullopt;
  const bool is_number = is_floating(stored->element_type()) || is_integer(stored->element_type());
  const Tensor* tensor = is_number ? try_load(stored) : nullptr;
  return tensor == nullptr ? std::nullopt : std::optional(tensor->item<double>());
}

std::optional<std::vector<double>> along_axis(const RewriteContext& context, const Value* value, size_t rank,
                                              size_t axis, int64_t count) {
  const TensorPtr stored = stored_constant(context, value);
  if (!stored || stored->shape().size() > rank) return std::nullopt;
  const size_t missing = rank - stored->shape().size();
  const bool spans = axis >= missing && stored->shape()[axis - missing] == count && stored->size() == count;
  auto numbers = spans || stored->size() == 1 ? constant_reals(context, value) : std::nullopt;
  if (numbers && !spans) numbers = std::vector<double>(buffer_length(count), numbers->front());
  return numbers;
}

std::optional<Integers> known_integers(const RewriteContext& context, const Value* value) {
  if (value == nullptr) return std::nullopt;
  const TensorPtr& content = context[*value].content;
  const bool suits = content && content->size() <= Inferred::max_elements &&
                     (is_integer(content->element_type()) || content->element_type() == ElementType::Bool);
  const Tensor* tensor = suits ? try_load(content) : nullptr;
  if (tensor == nullptr) return std::nullopt;
  return tensor->to_vector<int64_t>();
}

std::optional<std::vector<Dim>> known_sizes(const RewriteContext& context, const Value* value) {
  if (const auto integers = known_integers(context, value)) return std::vector<Dim>(integers->begin(), integers->end());
  const ElementType type = element_type_of(context, value);
  if ((!is_integer(type) && type != ElementType::Bool) || context[*value].elements.empty()) return std::nullopt;
  std::vector<Dim> sizes;
  for (const Fraction& element : context[*value].elements) {
    if (element.is_unknown() || element.denominator != 1) return std::nullopt;
    sizes.push_back(element.numerator);
  }
  return sizes;
}

std::optional<Integers> listed_integers(const RewriteContext& context, const Node& node, std::string_view attribute,
                                        size_t input) {
  if (node.input(input) != nullptr) return known_integers(context, node.input(input));
  return attribute_or(node, attribute, Integers());
}

std::optional<ScaleShift> batch_norm_of(const RewriteContext& context, const Node& norm, size_t channels) {
  constexpr int first_opset_without_is_test = 7;
  if (std::ranges::any_of(norm.outputs().subspan(1), std::identity()) ||
      attribute_or<int64_t>(norm, "training_mode", 0) != 0 || attribute_or<int64_t>(norm, "spatial", 1) != 1 ||
      (norm.opset() < first_opset_without_is_test && attribute_or<int64_t>(norm, "is_test", 0) == 0)) {
    return std::nullopt;
  }
  std::array<std::vector<double>, 4> parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    auto elements = constant_reals(context, norm.input(i + 1));
    if (!elements || elements->size() != channels) return std::nullopt;
    parameters[i] = std::move(*elements);
  }
  auto& [scale, shift, mean, variance] = parameters;
  const double epsilon = attribute_or(norm, "epsilon", 1e-5F);
  for (size_t c = 0; c < channels; ++c) {
    scale[c] /= std::sqrt(variance[c] + epsilon);
    shift[c] -= mean[c] * scale[c];
  }
  return ScaleShift{std::move(scale), std::move(shift)};
}

}  // namespace onnxray::rewrites
