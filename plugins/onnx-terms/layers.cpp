// Products, convolutions, reductions and normalizations.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "onnx-terms/rules.h"
#include "onnxray/opkit/normalization.h"

namespace onnxray::term_rules {
namespace {

Term scalar(const TermContext& node, float number) { return node.constant(Tensor::of<float>({}, {number})); }

/// A vector with one element for each channel, as it broadcasts against [batch, channels, ...].
Term per_channel(const TermContext& node, const Term& vector, size_t rank) {
  Shape shape(rank - 1, 1);
  shape[0] = product(node.shape(vector));
  return node.reshaped(vector, std::move(shape));
}

/// The leading axes of `x` count as rows, however a model groups them.
Term times_matrix(const TermContext& node, const Term& x, const Term& matrix) {
  Shape shape = node.shape(x);
  const Dim rows = product(std::span(shape).first(shape.size() - 1));
  const Term flat = node.reshaped(x, {rows, shape.back()});
  shape.back() = node.shape(matrix)[1];
  return node.reshaped(node.layer("MatMul", flat, matrix, 1, 1, Shape{rows, shape.back()}), shape);
}

void matmul(TermContext& node) {
  const Shape& shape = node.shape(node.input(0));
  const bool is_by_matrix = node.shape(node.input(1)).size() == 2 && !shape.empty() && !product(shape).is_unknown();
  node.set_output(0, is_by_matrix ? times_matrix(node, node.input(0), node.input(1))
                                  : node.function("MatMul", node.inputs(), {}, true));
}

void gemm(TermContext& node) {
  const float alpha = node.attribute<float>("alpha");
  const float beta = node.attribute<float>("beta");
  if (!node.may_round() || beta == 0) return node.set_output(0, node.function(node.signature(), node.inputs()));
  node.covers({"alpha", "beta", "transA", "transB"});
  if (node.shape(node.input(0)).size() != 2 || node.shape(node.input(1)).size() != 2) return;
  const auto operand = [&](size_t input, const char* flag) {
    return node.flag(flag) ? node.transposed(node.input(input), {1, 0}) : node.input(input);
  };
  const auto times = [&](const Term& term, float factor) {
    return factor == 1 ? term : node.product(term, scalar(node, factor));
  };
  const Term y = times(times_matrix(node, operand(0, "transA"), operand(1, "transB")), alpha);
  node.set_output(0, node.has_input(2) ? node.sum(y, times(node.input(2), beta)) : y);
}

void conv(TermContext& node) {
  if (node.attribute<std::string>("auto_pad", "NOTSET") != "NOTSET")
    return node.set_output(0, node.function(node.signature(), node.inputs()));
  node.covers({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"});
  Term x = node.input(0);
  const Shape& filters = node.shape(node.input(1));
  const size_t rank = filters.size();
  if (rank < 3) return;
  const size_t spatial = rank - 2;
  Sizes pads = node.attribute("pads", Sizes(2 * spatial, 0));
  if (pads.size() != 2 * spatial || std::ranges::min(pads) < 0) return;
  for (std::vector<Term> padded; !(padded = node.operands_of(x, zero_pad)).empty(); x = padded[0]) {
    const Sizes more = node.integers(padded[1]);
    if (more.size() != 2 * rank || more[0] != 0 || more[1] != 0 || more[rank] != 0 || more[rank + 1] != 0) break;
    for (size_t i = 0; i < pads.size(); ++i) pads[i] = (Dim(pads[i]) + more[2 + i + i / spatial * 2]).integer();
  }
  std::string name = "Conv";
  for (const Sizes& list : {pads, node.attribute("strides", Sizes(spatial, 1)),
                            node.attribute("dilations", Sizes(spatial, 1)), Sizes{node.attribute<int64_t>("group")}}) {
    name += ';';
    for (const int64_t number : list) name += ' ' + std::to_string(number);
  }
  if (!node.has_input(2)) return node.set_output(0, node.layer(name, x, node.input(1), 0, 1));
  node.set_output(0, node.may_round()
                         ? node.sum(node.layer(name, x, node.input(1), 0, 1), per_channel(node, node.input(2), rank))
                         : node.function(name, {x, node.input(1), node.input(2)}));
}

void batch_normalization(TermContext& node) {
  if (!node.may_round() || ops::uses_batch_moments(node)) return;
  node.covers({"epsilon", "momentum", "training_mode"});
  const std::vector<Term> inputs = node.inputs();
  const auto is_float = [](const Term& term) { return term.element_type == ElementType::Float; };
  const size_t rank = node.shape(inputs[0]).size();
  if (inputs.size() != 5 || rank < 2 || !std::ranges::all_of(inputs, is_float)) return;
  if (!inputs[1].content || !inputs[4].content || inputs[1].content->size() != inputs[4].content->size()) return;
  std::vector<double> factors = inputs[1].content->load().to_vector<double>();
  const std::span<const float> variances = inputs[4].content->load().data<float>();
  const double epsilon = node.attribute<float>("epsilon");
  for (size_t i = 0; i < factors.size(); ++i) factors[i] /= std::sqrt(variances[i] + epsilon);
  Tensor scale(ElementType::Float, {std::ssize(factors)});
  scale.assign(factors);
  const Term centered = node.difference(inputs[0], per_channel(node, inputs[3], rank));
  const Term scaled = node.product(centered, per_channel(node, node.constant(scale), rank));
  node.set_output(0, node.sum(scaled, per_channel(node, inputs[2], rank)));
}

/// With each reduced axis kept as a 1.
Term reduced(const TermContext& node, std::string_view name, const Term& x, std::vector<size_t> axes) {
  std::ranges::sort(axes);
  Shape shape = node.shape(x);
  for (const size_t axis : axes) shape[axis] = 1;
  return node.function(name, {x, integers_term(node, {axes.begin(), axes.end()})}, std::move(shape));
}

std::vector<size_t> axes_from(size_t first, size_t rank) {
  std::vector<size_t> axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

void reduce(TermContext& node) {
  node.covers({"axes", "keepdims", "noop_with_empty_axes"});
  const size_t rank = node.shape(node.input(0)).size();
  const Sizes listed = node.has_input(1) ? node.integers(node.input(1)) : node.attribute<Sizes>("axes", {});
  if (listed.empty() && node.attribute<int64_t>("noop_with_empty_axes", 0) != 0) return;
  const std::vector<size_t> axes = listed.empty() ? axes_from(0, rank) : node.axes(listed, rank);
  node.set_output(0, node.reshaped(reduced(node, node.definition().name, node.input(0), axes), node.output_shape(0)));
}

template <bool IsCentered> void normalization(TermContext& node) {
  if (!node.may_round() || node.attribute<int64_t>("stash_type") != 1)
    return node.set_output(0, node.function(node.signature(), node.inputs()));
  node.covers({"axis", "epsilon", "stash_type"});
  Term x = node.input(0);
  if (x.element_type != ElementType::Float) return;
  const size_t rank = node.shape(x).size();
  const std::vector<size_t> axes = axes_from(node.axis(node.attribute<int64_t>("axis"), rank), rank);
  if (IsCentered) x = node.difference(x, reduced(node, "ReduceMean", x, axes));
  const Term variance = reduced(node, "ReduceMean", node.product(x, x), axes);
  const Term padded = node.sum(variance, scalar(node, node.attribute<float>("epsilon")));
  Term y = node.quotient(x, node.elementwise("Sqrt", {padded}, ElementType::Float));
  if (node.number(node.input(1)) != 1) y = node.product(y, node.input(1));
  node.set_output(0, node.has_input(2) ? node.sum(y, node.input(2)) : y);
}

// Before opset 13, all axes from `axis` on count as one.
void softmax(TermContext& node) {
  node.covers({"axis"});
  const size_t rank = node.shape(node.input(0)).size();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), rank);
  if (node.opset() < 13 && axis + 1 != rank) return;
  node.set_output(
      0, node.function(node.definition().name, {node.input(0), integers_term(node, {static_cast<int64_t>(axis)})}));
}

}  // namespace

void register_layers(Registry& registry) {
  attach_each<Terms>(registry, "", {"BatchNormalization"}, batch_normalization, {9});
  attach_each<Terms>(registry, "", {"Conv"}, conv);
  attach_each<Terms>(registry, "", {"Gemm"}, gemm, {7});
  attach_each<Terms>(registry, "", {"LayerNormalization"}, normalization<true>, {17});
  attach_each<Terms>(registry, "", {"LogSoftmax", "Softmax"}, softmax);
  attach_each<Terms>(registry, "", {"MatMul"}, matmul);
  attach_each<Terms>(registry, "",
                     {"ReduceL1", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"},
                     reduce);
  attach_each<Terms>(registry, "", {"RMSNormalization"}, normalization<false>, {23});
}

}  // namespace onnxray::term_rules
