// Products, reductions, normalizations and recurrent layers.

#include <algorithm>
#include <array>

#include "onnxray/opkit/equation.h"
#include "onnxray/opkit/normalization.h"
#include "onnxray/opkit/recurrent.h"
#include "reads/rules.h"

namespace onnxray::ops::reads {
namespace {

/// The matrix product of input 0 and the input `right`. It leaves out what meets zeros of the left factor.
void read_product(ReadContext& node, size_t right, bool skips_zeros) {
  if (node.attribute<int64_t>("transBatchA", 0) != 0 || node.attribute<int64_t>("transBatchB", 0) != 0) return;
  const std::array shapes = {shape_with_rank(node, 0, 1), shape_with_rank(node, right, 1)};
  const std::array is_matrix = {shapes[0].size() > 1, shapes[1].size() > 1};
  const std::array is_transposed = {node.attribute<int64_t>("transA", 0) != 0,
                                    node.attribute<int64_t>("transB", 0) != 0};
  Shape batch = node.output_shape();
  const auto matrix_axes = static_cast<size_t>(std::ranges::count(is_matrix, true));
  if (batch.size() < matrix_axes) node.fail("the output has too few axes");
  batch.resize(batch.size() - matrix_axes);

  AxisRead summed;
  if (skips_zeros && is_matrix[0] && !is_transposed[0]) {
    const AxisRead part = node.nonzero_part(*node.node().input(0), shapes[0].size() - 1);
    if (part.axis == shapes[0].size() - 2) summed = {batch.size(), part.first, part.last};
  }
  for (const size_t side : {0, 1}) {
    if (!is_matrix[side]) continue;
    AxisReads axes = node.broadcast_axes({shapes[side].begin(), shapes[side].end() - 2}, batch);
    axes.push_back(node.same(side == 0 ? batch.size() : node.output_shape().size() - 1));
    axes.insert(is_transposed[side] == (side == 1) ? axes.end() : axes.end() - 1, summed);
    node.reads(0, side == 0 ? 0 : right, std::move(axes));
  }
}

Reads::Value multiplying(size_t right, bool skips_zeros = false) {
  return [=](ReadContext& node) { read_product(node, right, skips_zeros); };
}

void read_gemm(ReadContext& node) {
  read_product(node, 1, false);
  if (node.has_input(2)) node.reads(0, 2, node.broadcast_axes(node.input_shape(2), node.output_shape()));
}

void read_einsum(ReadContext& node) {
  const Equation equation(node, [&](size_t input, const EinsumTerm&) { return node.input_shape(input).size(); });
  for (size_t input = 0; input < equation.inputs.size(); ++input) {
    AxisReads axes;
    for (const int label : equation.inputs[input]) {
      const auto axis = static_cast<size_t>(std::ranges::find(equation.output, label) - equation.output.begin());
      if (axis == equation.output.size()) {
        axes.emplace_back();
        continue;
      }
      const Dim& size = node.input_shape(input).at(axes.size());
      const Dim at = node.broadcast_position(node.position(), size, node.output_shape().at(axis));
      axes.push_back({axis, at, at});
    }
    node.reads(0, input, std::move(axes));
  }
}

void reduce_axes(ReadContext& node, const std::vector<size_t>& reduced) {
  const bool keeps = node.attribute<int64_t>("keepdims", 1) != 0;
  AxisReads axes;
  for (size_t next = 0; axes.size() < node.input_shape(0).size();) {
    const bool is_reduced = std::ranges::count(reduced, axes.size()) > 0;
    axes.push_back(is_reduced ? AxisRead{} : node.same(next));
    if (keeps || !is_reduced) ++next;
  }
  node.reads(0, 0, std::move(axes));
}

void read_reduced(ReadContext& node) {
  const Sizes listed = node.has_input(1) ? node.known_integers(1) : node.attribute<Sizes>("axes", {});
  if (!listed.empty() || node.attribute<int64_t>("noop_with_empty_axes", 0) != 0)
    reduce_axes(node, node.axes(listed, node.input_shape(0).size()));
}

size_t axis_of(const TypedContext& node, int64_t fallback) {
  return node.axis(node.attribute<int64_t>("axis", fallback), node.input_shape(0).size());
}

void read_line(ReadContext& node, size_t axis, const AxisRead& part = {}) {
  AxisReads axes = node.same_axes(node.input_shape(0).size());
  axes[axis] = part;
  for (size_t output = 0; output < node.output_count(); ++output) node.reads(output, 0, axes);
}

void read_running(ReadContext& node) {
  const Shape& shape = node.input_shape(0);
  const size_t axis = node.axis(node.known_integers(1).at(0), shape.size());
  const int64_t gap = node.flag("exclusive") ? 1 : 0;
  read_line(node, axis,
            node.flag("reverse") ? AxisRead{axis, node.position() + gap, shape[axis] - 1}
                                 : AxisRead{axis, 0, node.position() - gap});
}

/// Nothing if it works on several axes, as it does from `axis` on before opset 13.
std::optional<size_t> softmax_axis(const TypedContext& node) {
  const size_t axis = axis_of(node, node.opset() < 13 ? 1 : -1);
  return node.opset() >= 13 || axis + 1 == node.input_shape(0).size() ? std::optional(axis) : std::nullopt;
}

Reads::Value over_softmax_line(bool skips_zeros) {
  return [skips_zeros](ReadContext& node) {
    const std::optional<size_t> axis = softmax_axis(node);
    if (!axis) return keep_leading(node, axis_of(node, 1));
    read_line(node, *axis, skips_zeros ? node.nonzero_part(*node.node().output(0), *axis) : AxisRead{});
  };
}

Element softmax_element(ElementContext& node) {
  const std::optional<size_t> axis = softmax_axis(node);
  const double score = node.input(0).range.high;
  return axis && node.least_peak(0, *axis) - score > Element::underflow ? Element::number(0) : Element{{0, 1}};
}

void read_skip_normalized(ReadContext& node) {
  const Shape& shape = shape_with_rank(node, 0, 1);
  keep_leading(node, shape.size() - 1);
  const auto is_same = [&](const Dim& a, const Dim& b) { return node.is_same(a, b); };
  if (!std::ranges::equal(shape, node.input_shape(1), is_same)) return;
  for (size_t output = 0; output < node.output_count(); ++output)
    node.reads(output, 1, leading_axes(node, 1, shape.size() - 1));
}

void read_recurrent(ReadContext& node) {
  const bool batch_first = is_batch_first(node);
  const size_t batch = batch_first ? 0 : 1;
  const size_t time = 1 - batch;
  const std::vector<bool> is_backward = directions_of(node);
  for (size_t output = 0; output < node.output_count(); ++output) {
    const size_t rows = output == 0 && !batch_first ? 2 : batch;
    AxisReads axes(3);
    axes[batch] = node.same(rows);
    if (output == 0 && is_backward.size() == 1) {
      axes[time] = is_backward[0] ? AxisRead{time, node.position(), shape_with_rank(node, 0, 3)[time] - 1}
                                  : AxisRead{time, 0, node.position()};
    }
    node.reads(output, 0, std::move(axes));
    read_rows(node, output, recurrent_input::lengths, rows);
    for (const size_t state : {recurrent_input::hidden, recurrent_input::cell})
      read_rows(node, output, state, rows, batch);
  }
}

/// A vector is a single row.
void read_table_rows(ReadContext& node) {
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (node.input_shape(0).size() > 1) read_rows(node, output, 0);
  }
}

Reads::Value keeping(size_t count) {
  return [count](ReadContext& node) { keep_leading(node, count); };
}

void register_products(Registry& registry) {
  attach_each<Reads>(registry, "", {"MatMul"}, multiplying(1, true));
  attach_each<Reads>(registry, microsoft, {"FusedMatMul", "TransposeMatMul"}, multiplying(1, true));
  attach_each<Reads>(registry, "", {"MatMulInteger"}, multiplying(1));
  attach_each<Reads>(registry, "", {"QLinearMatMul"}, multiplying(3));
  attach_each<Reads>(registry, microsoft, {"GemmFastGelu", "MatMulInteger16", "MatMulIntegerToFloat"}, multiplying(1));
  attach_each<Reads>(registry, microsoft, {"QGemm"}, multiplying(3));
  attach_each<Reads>(registry, "", {"Gemm"}, read_gemm);
  attach_each<Reads>(registry, microsoft, {"FusedGemm"}, read_gemm);
  attach_each<Reads>(registry, "", {"Einsum"}, read_einsum);
  attach_each<Reads>(registry, microsoft, {"MatMulNBits"},
                     [](ReadContext& node) { keep_leading(node, shape_with_rank(node, 0, 1).size() - 1); });
  attach_each<Elements>(registry, "", {"Einsum", "MatMul"}, &ElementContext::score);
  attach_each<Elements>(registry, microsoft, {"FusedMatMul", "TransposeMatMul"}, &ElementContext::score);
}

void register_normalizations(Registry& registry) {
  attach_each<Reads>(registry, "", {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"},
                     [](ReadContext& node) { keep_leading(node, axis_of(node, -1)); });
  attach_each<Reads>(registry, microsoft, {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"},
                     read_skip_normalized);
  attach_each<Reads>(registry, "", {"GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "InstanceNormalization"},
                     keeping(2));
  attach_each<Reads>(registry, "", {"GroupNormalization"}, keeping(1));
  attach_each<Reads>(registry, microsoft, {"GroupNorm", "NhwcConv", "NhwcMaxPool", "QLinearGlobalAveragePool"},
                     keeping(1));
  attach_each<Reads>(registry, "", {"LRN"},
                     [](ReadContext& node) { read_line(node, node.axis(1, node.input_shape(0).size())); });
  attach_each<Reads>(registry, "", {"LpNormalization", "TopK"},
                     [](ReadContext& node) { read_line(node, axis_of(node, -1)); });
  attach_each<Reads>(registry, "", {"BatchNormalization"},
                     [](ReadContext& node) {
                       if (!uses_batch_moments(node)) keep_leading(node, node.input_shape(0).size());
                     },
                     {7});
}

}  // namespace

void register_layers(Registry& registry) {
  register_products(registry);
  register_normalizations(registry);
  attach_each<Reads>(registry, "",
                     {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceMin",
                      "ReduceProd", "ReduceSum", "ReduceSumSquare"},
                     read_reduced);
  attach_each<Reads>(registry, "", {"ArgMax", "ArgMin"},
                     [](ReadContext& node) { reduce_axes(node, {axis_of(node, 0)}); });
  attach_each<Reads>(registry, "", {"CumProd", "CumSum"}, read_running);
  attach_each<Reads>(registry, "", {"Softmax"}, over_softmax_line(true));
  attach_each<Reads>(registry, "", {"Hardmax", "LogSoftmax"}, over_softmax_line(false));
  attach_each<Elements>(registry, "", {"Softmax"}, softmax_element);
  attach_each<Reads>(registry, "", {"GRU", "LSTM", "RNN"}, read_recurrent);
  attach_each<Reads>(
      registry, "ai.onnx.ml",
      {"ArrayFeatureExtractor", "LinearClassifier", "LinearRegressor", "Normalizer", "OneHotEncoder", "SVMClassifier",
       "SVMRegressor", "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"},
      read_table_rows);
}

}  // namespace onnxray::ops::reads
