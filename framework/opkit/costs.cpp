#include "onnxray/opkit/costs.h"

#include <algorithm>

namespace onnxray {
namespace {

Dim size_on_axis(const Type& type, int64_t axis) {
  if (!type.shape || axis < -std::ssize(*type.shape) || axis >= std::ssize(*type.shape)) return Dim::unknown();
  return (*type.shape)[axis < 0 ? axis + std::ssize(*type.shape) : axis];
}

Dim elements_from_axis(const Type& type, size_t first) {
  return type.shape && first <= type.shape->size() ? product(std::span(*type.shape).subspan(first)) : Dim::unknown();
}

Dim bytes_held(const Inferred& value) {
  if (!value.type.inner || value.type.kind == Type::Kind::Map) return value.type.byte_size();
  if (value.items.empty()) return value.length * value.type.inner->byte_size();
  Dim sum;
  for (const Inferred& item : value.items) sum += bytes_held(item);
  return sum;
}

const Inferred nothing_inferred;

}  // namespace

const Inferred& CostContext::input(size_t index) const {
  return has_input(index) ? shapes()[*node().input(index)] : nothing_inferred;
}

const Inferred& CostContext::output(size_t index) const {
  return has_output(index) ? shapes()[*node().output(index)] : nothing_inferred;
}

bool CostContext::has_rank(size_t input, size_t rank) const {
  const std::optional<Shape>& shape = this->input(input).type.shape;
  return shape && shape->size() == rank;
}

Dim CostContext::input_size(size_t index, int64_t axis) const { return size_on_axis(input(index).type, axis); }
Dim CostContext::output_size(size_t index, int64_t axis) const { return size_on_axis(output(index).type, axis); }

Dim CostContext::input_elements(size_t index, size_t first) const {
  return has_input(index) ? elements_from_axis(input(index).type, first) : 0;
}

Dim CostContext::output_elements(size_t index, size_t first) const {
  return has_output(index) ? elements_from_axis(output(index).type, first) : 0;
}

Dim CostContext::input_bytes(size_t index) const { return has_input(index) ? bytes_held(input(index)) : 0; }
Dim CostContext::output_bytes(size_t index) const { return has_output(index) ? bytes_held(output(index)) : 0; }

Dim CostContext::integer(size_t index) const {
  const Inferred& value = input(index);
  if (!is_integer(value.type.element_type) && value.type.element_type != ElementType::Bool) return Dim::unknown();
  if (value.content) return value.content->size() == 1 ? value.content->load().item<int64_t>() : Dim::unknown();
  return value.elements.size() == 1 ? value.elements[0].numerator : Dim::unknown();
}

namespace ops {

void count_by(Registry& registry, std::string_view domain, std::initializer_list<std::string_view> names,
              const Costs::Value& rule) {
  for (const std::string_view name : names) {
    for (OperatorBuilder& definition : registry.own_definitions(domain, name)) definition.with<Costs>(rule);
  }
}

Costs::Value per_output(int64_t operations) {
  return
      [operations](CostContext& node) { node.other_ops(operations == 0 ? 0 : node.output_elements(0) * operations); };
}

Costs::Value per_input(int64_t operations) {
  return [operations](CostContext& node) { node.other_ops(node.input_elements(0) * operations); };
}

void count_selection(CostContext& node) {
  Dim bytes = 2 * node.output_bytes(0);
  for (size_t input = 1; input < node.input_count(); ++input) bytes += node.input_bytes(input);
  node.bytes_moved(bytes);
}

void count_sums(CostContext& node, const Dim& length, std::initializer_list<size_t> terms, int64_t operations) {
  node.macs(node.output_elements(0) * length);
  per_output(operations + std::ranges::count_if(terms, [&](size_t input) { return node.has_input(input); }))(node);
}

Dim left_columns(const CostContext& node) {
  return node.input_size(0, node.attribute<int64_t>("transA", 0) != 0 && !node.has_rank(0, 1) ? -2 : -1);
}

void count_transposed_convolution(CostContext& node, size_t bias) {
  node.macs(node.input_elements(0) * node.input_elements(1, 1));
  per_output(node.has_input(bias) ? 1 : 0)(node);
}

void count_attention(CostContext& node, const Dim& query_elements, const Dim& rows, const Dim& keys) {
  node.macs((query_elements + node.output_elements(0)) * keys);
  node.other_ops(rows * keys * (1 + softmax_ops));
}

void count_recurrent(CostContext& node, const Dim& hidden, int64_t operations) {
  constexpr size_t lengths = 4;
  const Dim rows = node.input_size(0, 0) * node.input_size(0, 1);
  node.macs(rows * (node.input_elements(1) + node.input_elements(2)));
  node.other_ops(rows * node.input_size(2, 0) * hidden * operations);
  if (node.has_input(lengths)) node.at_most();
}

void count_linear_attention(CostContext& node, const Dim& key_size, const Dim& values) {
  const auto& rule = node.attribute<std::string>("update_rule");
  node.macs(key_size * (node.output_elements(0) + values * (rule.ends_with("delta") ? 2 : 1)));
  if (rule.starts_with("gated")) node.other_ops(key_size * values);
}

void count_pooling(CostContext& node) {
  const auto& kernel = node.attribute<Sizes>("kernel_shape");
  node.other_ops(node.output_elements(0) * product(Shape(kernel.begin(), kernel.end())));
}

}  // namespace ops
}  // namespace onnxray
