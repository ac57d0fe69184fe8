#include "onnxray/operator.h"

#include <algorithm>

#include "onnxray/range_context.h"

namespace onnxray {

std::string Operator::key() const { return (domain.empty() ? "ai.onnx" : domain) + ':' + name; }

bool Operator::is_deterministic(const Node& node) const {
  return deterministic && deterministic(NodeContext(node, *this));
}

std::optional<size_t> Operator::viewed_input(const Node& node, size_t output) const {
  for (const View& view : views) {
    const bool has_both = view.output == output && node.output(output) != nullptr && node.input(view.input) != nullptr;
    if (has_both && (!view.holds || view.holds(NodeContext(node, *this)))) return view.input;
  }
  return std::nullopt;
}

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

OperatorBuilder& OperatorBuilder::ranges(RangeRule rule) { return with<Ranges>(std::move(rule)); }

OperatorBuilder& OperatorBuilder::deterministic(NodeTest test) {
  definition_->deterministic = test ? std::move(test) : [](const NodeContext&) { return true; };
  return *this;
}

OperatorBuilder& OperatorBuilder::view(size_t output, size_t input, NodeTest test) {
  std::erase_if(definition_->views, [&](const Operator::View& earlier) { return earlier.output == output; });
  definition_->views.push_back({output, input, std::move(test)});
  return *this;
}

OperatorBuilder& OperatorBuilder::may_overwrite(size_t output, Positions inputs) {
  std::vector<Positions>& by_output = definition_->overwritable;
  by_output.resize(std::max(by_output.size(), output + 1));
  by_output[output] = inputs;
  while (!by_output.empty() && by_output.back().empty()) by_output.pop_back();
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

OperatorBuilder& OperatorBuilder::border(std::function<Border(const NodeContext&)> describe) {
  definition_->border = std::move(describe);
  return *this;
}

}  // namespace onnxray
