#include "onnxray/operator.h"

#include <algorithm>

#include "onnxray/node_context.h"

namespace onnxray {
namespace {

NodeTest or_always(NodeTest test) {
  if (test) return test;
  return [](const NodeContext&) { return true; };
}

}  // namespace

std::string Operator::key() const { return (domain.empty() ? "ai.onnx" : domain) + ':' + name; }

bool Operator::is_deterministic(const Node& node) const {
  return deterministic && deterministic(NodeContext(node, *this));
}

bool Operator::is_view(const Node& node) const { return view && view(NodeContext(node, *this)); }

OperatorBuilder& OperatorBuilder::inputs(size_t min, size_t max) {
  definition_->min_inputs = min;
  definition_->max_inputs = max;
  return *this;
}

OperatorBuilder& OperatorBuilder::outputs(size_t min, size_t max) {
  definition_->min_outputs = min;
  definition_->max_outputs = max;
  return *this;
}

OperatorBuilder& OperatorBuilder::attribute(std::string_view name, int fallback) {
  return attribute(name, AttributeValue(int64_t{fallback}));
}

OperatorBuilder& OperatorBuilder::attribute(std::string_view name, float fallback) {
  return attribute(name, AttributeValue(fallback));
}

OperatorBuilder& OperatorBuilder::attribute(std::string_view name, const char* fallback) {
  return attribute(name, AttributeValue(std::string(fallback)));
}

OperatorBuilder& OperatorBuilder::attribute(std::string_view name, AttributeValue fallback) {
  auto& declared = definition_->attributes;
  const auto earlier = std::find_if(declared.begin(), declared.end(), [&](const auto& a) { return a.name == name; });
  if (earlier == declared.end()) {
    declared.push_back({std::string(name), std::move(fallback)});
  } else {
    earlier->value = std::move(fallback);
  }
  return *this;
}

OperatorBuilder& OperatorBuilder::attributes(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) attribute(name, AttributeValue());
  return *this;
}

OperatorBuilder& OperatorBuilder::typed_like(size_t input) {
  definition_->typed_like = input;
  return *this;
}

OperatorBuilder& OperatorBuilder::shape(ShapeRule rule) {
  definition_->shape = std::move(rule);
  return *this;
}

OperatorBuilder& OperatorBuilder::kernel(Kernel kernel) {
  definition_->kernel = std::move(kernel);
  return *this;
}

OperatorBuilder& OperatorBuilder::ranges(RangeRule rule) {
  definition_->ranges = std::move(rule);
  return *this;
}

OperatorBuilder& OperatorBuilder::deterministic(NodeTest test) {
  definition_->deterministic = or_always(std::move(test));
  return *this;
}

OperatorBuilder& OperatorBuilder::view(NodeTest test) {
  definition_->view = or_always(std::move(test));
  return *this;
}

OperatorBuilder& OperatorBuilder::may_overwrite(Positions inputs) {
  definition_->may_overwrite = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::reads_only_shape(Positions inputs) {
  definition_->shape_only_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::size_inputs(Positions inputs) {
  definition_->size_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::axes_inputs(Positions inputs) {
  definition_->axes_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::passes_on(Positions inputs) {
  definition_->passed_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::continuous(Positions inputs) {
  definition_->continuous_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::ignores_rounding(Positions inputs) {
  definition_->rounding_ignored_inputs = inputs;
  return *this;
}

OperatorBuilder& OperatorBuilder::excludes(Exclusion reason) {
  definition_->excludes = std::move(reason);
  return *this;
}

OperatorBuilder& OperatorBuilder::gives_sizes() {
  definition_->gives_sizes = true;
  return *this;
}

OperatorBuilder& OperatorBuilder::handovers(std::function<std::vector<Handover>(const NodeContext&)> list) {
  definition_->handovers = std::move(list);
  return *this;
}

}  // namespace onnxray
