#include "onnxray/rewrite/node_editor.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace onnxray::rewrites {

Integers integers_from(int64_t first, int64_t end) {
  Integers integers(std::max<int64_t>(end - first, 0));
  std::iota(integers.begin(), integers.end(), first);
  return integers;
}

std::optional<std::string> NodeEditor::attempt(const Rule& rule) {
  try {
    rule(*this);
    made_.clear();
    return std::nullopt;
  } catch (Obstacle& obstacle) {
    remove_unused_parts();
    return std::move(obstacle.reason);
  }
}

void NodeEditor::remove_unused_parts() {
  for (; !made_.empty(); made_.pop_back()) {
    const auto is_used = [](const Value* output) { return output != nullptr && output->is_used(); };
    if (std::ranges::none_of(made_.back()->outputs(), is_used)) draft_.model.edit(node.graph()).remove(*made_.back());
  }
}

int64_t NodeEditor::integer(std::string_view attribute, int64_t fallback) const {
  return attribute_or(node, attribute, fallback);
}

float NodeEditor::real(std::string_view attribute, float fallback) const {
  return attribute_or(node, attribute, fallback);
}

std::string NodeEditor::text(std::string_view attribute, const char* fallback) const {
  return attribute_or<std::string>(node, attribute, fallback);
}

Integers NodeEditor::list(std::string_view attribute) const { return attribute_or(node, attribute, Integers()); }

Integers NodeEditor::list(std::string_view attribute, size_t index) const {
  return input(index) != nullptr ? integers(input(index)) : list(attribute);
}

int64_t NodeEditor::axis(int64_t fallback) const {
  const int64_t given = integer("axis", fallback);
  const int64_t count = rank(input(0));
  require(-count <= given && given < count, "its axis is out of range");
  return given < 0 ? given + count : given;
}

Inferred NodeEditor::known(const Value* value) const {
  require(value != nullptr, "an input or output is missing");
  return draft_.known(*value);
}

ElementType NodeEditor::type(const Value* value) const {
  const Type found = known(value).type;
  if (!found.is_tensor() || found.element_type == ElementType::Unknown)
    throw Obstacle{in_quotes(value->name()) + " is not known to be a tensor of a certain type"};
  return found.element_type;
}

Shape NodeEditor::shape(const Value* value) const {
  const std::optional<Shape> found = known(value).type.shape;
  if (!found) throw Obstacle{"the rank of " + in_quotes(value->name()) + " is not known"};
  return *found;
}

int64_t NodeEditor::fixed_size(const Value* value, int64_t axis) const {
  const Shape sizes = shape(value);
  const int64_t position = axis < 0 ? axis + std::ssize(sizes) : axis;
  if (position < 0 || position >= std::ssize(sizes) || !sizes[position].is_integer())
    throw Obstacle{fmt::format("axis {} of {} has no fixed size", axis, in_quotes(value->name()))};
  return sizes[position].integer();
}

Integers NodeEditor::fixed_shape(const Value* value) const {
  Integers sizes = integers_from(0, rank(value));
  for (int64_t& size : sizes) size = fixed_size(value, size);
  return sizes;
}

Tensor NodeEditor::content(const Value* value) const {
  const TensorPtr stored = known(value).content;
  const Tensor* tensor = try_load(stored);
  if (tensor == nullptr) throw Obstacle{in_quotes(value->name()) + " is no constant"};
  return tensor->clone();
}

void NodeEditor::rounds_otherwise() const {
  require(draft_.may_round(node),
          "other operators would round otherwise, and its result reaches a discontinuity such as Floor or a comparison "
          "(the option ignore_discontinuities, or --ignore-discontinuities, accepts that)");
}

void NodeEditor::set(std::string attribute, AttributeValue value) {
  node.set_attribute(std::move(attribute), std::move(value));
}

void NodeEditor::drop(std::string_view attribute) {
  if (has(attribute)) node.remove_attribute(attribute);
}

void NodeEditor::set_input(size_t index, const Value* value) { node.set_input(index, value); }

void NodeEditor::keep_inputs(size_t count) {
  if (node.inputs().size() <= count) return;
  const std::span kept = node.inputs().first(count);
  node.become({node.domain(), node.op_type()}, {kept.begin(), kept.end()},
              {node.attributes().begin(), node.attributes().end()}, node.outputs().size());
}

void NodeEditor::keep_outputs(size_t count) {
  if (node.outputs().size() <= count) return;
  for (size_t index = count; index < node.outputs().size(); ++index)
    require(!gives(index), fmt::format("its output {} is used", index));
  node.become({node.domain(), node.op_type()}, {node.inputs().begin(), node.inputs().end()},
              {node.attributes().begin(), node.attributes().end()}, count);
}

void NodeEditor::replace(const Values& results) {
  Values last(node.outputs().size());
  for (size_t index = 0; index < last.size(); ++index) {
    if (!gives(index)) continue;
    require(index < results.size() && results[index] != nullptr, fmt::format("its output {} is used", index));
    const bool is_own = std::ranges::count(made_, results[index]->producer()) != 0;
    const bool is_free = is_own && std::ranges::count(last, results[index]) == 0;
    last[index] = is_free ? results[index] : make("Identity", {results[index]});
  }
  Model& model = draft_.model;
  for (size_t index = 0; index < last.size(); ++index) {
    if (last[index] == nullptr) continue;
    Node& producer = model.edit(*last[index]->producer());
    model.edit(*last[index]).replace_uses_with(*node.output(index));
    producer.take_output(last[index]->output_index(), *node.output(index));
    if (index == 0) producer.set_name(node.name());
  }
  model.edit(node.graph()).remove(node);
  remove_unused_parts();
  draft_.note_change();
}

Values NodeEditor::make_outputs(size_t count, const OpName& op, const Values& inputs,
                                std::vector<Attribute> attributes) {
  Model& model = draft_.model;
  const auto imported = model.opsets().find(op.domain);
  const int version = op.domain.empty() ? opset : imported != model.opsets().end() ? imported->second : 1;
  if (op.domain.empty() && opset < oldest_opset)
    throw Obstacle{fmt::format("no nodes are made before opset {}", oldest_opset)};
  const Operator* definition = draft_.registry.find_operator(op.domain, op.op_type, version);
  if (definition == nullptr) throw Obstacle{fmt::format("it needs {}, which opset {} lacks", op.op_type, version)};
  const bool* is_opaque = definition->trait<Opaque>(version);
  const auto hides = [&](const Function& function) {
    return function.name == op.op_type && function.domain == op.domain;
  };
  if (is_redefined(*definition) || (is_opaque != nullptr && *is_opaque) ||
      std::ranges::any_of(model.functions(), hides))
    throw Obstacle{fmt::format("it needs {}, which a plugin has redefined", op.op_type)};
  if (imported == model.opsets().end()) model.set_opset(op.domain, version);
  const std::string stem = node.output(0) != nullptr ? node.output(0)->name() : node.op_type();
  std::vector<std::string> names(count);
  for (std::string& name : names) name = model.fresh_name(fmt::format("{}_{}", stem, op.op_type));
  std::vector<ValueRef> given(inputs.begin(), inputs.end());
  while (!given.empty() && given.back().value == nullptr) given.pop_back();
  const Node& part = model.edit(node.graph()).add_node(op, given, names, std::move(attributes), &node);
  note_part(part);
  return {part.outputs().begin(), part.outputs().end()};
}

void NodeEditor::note_part(const Node& part) {
  if (&part.graph() == &node.graph()) made_.push_back(&part);
  draft_.note_part(part, node);
  draft_.note_change();
  for (const Graph* inner : part.subgraphs()) {
    for (const Node* nested : inner->nodes()) note_part(*nested);
  }
}

const Value* NodeEditor::make_like(const Values& inputs, std::vector<Attribute> attributes) {
  for (const Attribute& own : node.attributes()) {
    if (std::ranges::count(attributes, own.name, &Attribute::name) == 0) attributes.push_back(own);
  }
  return make({node.domain(), node.op_type()}, inputs, std::move(attributes));
}

const Value* NodeEditor::constant(Tensor tensor) {
  Model& model = draft_.model;
  allow_initializers(model);
  return &model.edit(node.graph()).add_initializer(model.fresh_name(node.op_type() + "_constant"), std::move(tensor));
}

const Value* NodeEditor::scalar(ElementType type, double number) {
  require(is_floating(type) || is_integer(type) || type == ElementType::Bool, "its elements are no real numbers");
  return constant(tensor_of_reals(type, {}, {number}));
}

const Value* NodeEditor::cast(const Value* value, ElementType from, ElementType to) {
  return from == to ? value : make("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
}

const Value* NodeEditor::over_axes(const char* op_type, const Value* value, const Integers& axes,
                                   std::vector<Attribute> attributes) {
  if (axes.empty()) return value;
  const bool is_late = std::string_view(op_type).starts_with("Reduce") && std::string_view(op_type) != "ReduceSum";
  if (opset >= (is_late ? 18 : 13)) return make(op_type, {value, constant(axes)}, std::move(attributes));
  attributes.push_back({"axes", axes});
  return make(op_type, {value}, std::move(attributes));
}

const Value* NodeEditor::reduce(const char* op_type, const Value* value, const Integers& axes, bool keeps_axes) {
  return over_axes(op_type, value, axes, {{"keepdims", int64_t{keeps_axes ? 1 : 0}}});
}

const Value* NodeEditor::slice(const Value* value, int64_t axis, int64_t start, int64_t end, int64_t step) {
  Values inputs = {value, constant(Integers{start}), constant(Integers{end}), constant(Integers{axis})};
  if (step != 1) inputs.push_back(constant(Integers{step}));
  return make("Slice", inputs);
}

const Value* NodeEditor::size(const Value* value, int64_t axis) {
  return make("Gather", {make("Shape", {value}), integer_scalar(axis)});
}

const Value* NodeEditor::positions(const Value* end) {
  return make("Range", {integer_scalar(0), end, integer_scalar(1)});
}

}  // namespace onnxray::rewrites
