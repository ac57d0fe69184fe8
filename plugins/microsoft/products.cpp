// Matrix products with fused steps, and those of 8-bit factors.

#include <fmt/format.h>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/matmul.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

Shape oriented_shape(ShapeContext& node, size_t input, size_t side) {
  const Shape& shape = node.input(input).shape();
  return permuted(shape, factor_permutation(node, side, shape.size()));
}

Tensor oriented(const KernelContext& node, size_t input, size_t side) {
  const Tensor& factor = node.input(input);
  return transposed(factor, factor_permutation(node, side, factor.rank()));
}

std::vector<double> scaled_product(const KernelContext& node) {
  const Tensor a = oriented(node, 0, 0);
  const Tensor b = oriented(node, 1, 1);
  auto values = matmul(a.to_vector<double>(), a.shape(), b.to_vector<double>(), b.shape());
  const double alpha = node.attribute<float>("alpha", 1);
  for (double& value : values) value *= alpha;
  return values;
}

void infer_fused_matmul(ShapeContext& node) {
  node.require_same_type({0, 1});
  node.set_shape(0, matmul_shape(node, oriented_shape(node, 0, 0), oriented_shape(node, 1, 1)));
}

void run_fused_matmul(KernelContext& node) { node.output(0).assign(scaled_product(node)); }

/// Gives the output the shape of a product with a bias for each column.
void set_biased_product(ShapeContext& node, size_t bias) {
  const Shape& b = node.input(1).shape();
  node.set_shape(0, matmul_shape(node, node.input(0).shape(), b));
  if (b.size() > 1) require_count(node, bias, b.back(), "the bias");
}

void infer_gemm_fast_gelu(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  node.input(1).with_rank(2);
  set_biased_product(node, 2);
}

void run_gemm_fast_gelu(KernelContext& node) {
  auto values = scaled_product(node);
  add_repeated(values, node, 2);
  for (double& value : values) value = gelu_tanh(value);
  node.output(0).assign(values);
}

/// Gives the output the shape of Gemm's result, and returns that.
Shape set_gemm_shape(ShapeContext& node, size_t b, size_t c) {
  node.input(b).with_rank(2);
  const Shape right = oriented_shape(node, b, 1);
  // As with Gemm, ONNX Runtime takes a vector for a row, so an unknown rank stays open.
  Shape shape{0, right[1]};
  if (node.input(0).has_rank()) {
    node.input(0).with_rank(2);
    shape = matmul_shape(node, oriented_shape(node, 0, 0), right);
  } else {
    shape[0] = node.unknown_size("A's rank is unknown");
  }
  if (node.has_input(c) && node.input(c).has_rank()) node.require_broadcastable(node.input(c).shape(), shape, "C");
  node.set_shape(0, shape);
  return shape;
}

std::vector<double> gemm_addend(const KernelContext& node, size_t c, const Tensor& output) {
  if (!node.has_input(c)) return std::vector<double>(output.size());
  return broadcast_to(node.input(c), output.shape()).to_vector<double>();
}

void infer_fused_gemm(ShapeContext& node) {
  node.require_same_type({0, 1, 2});
  set_gemm_shape(node, 1, 2);
}

void run_fused_gemm(KernelContext& node) {
  const auto activation = FusedActivation::of(node);
  const double beta = node.attribute<float>("beta");
  Tensor output = node.output(0);
  auto values = scaled_product(node);
  const auto addend = gemm_addend(node, 2, output);
  for (size_t at = 0; at < values.size(); ++at)
    values[at] = activation(values[at] + (beta == 0 ? 0 : beta * addend[at]));
  output.assign(values);
}

namespace qgemm_input {
enum : size_t { a, a_scale, a_zero_point, b, b_scale, b_zero_point, c, y_scale, y_zero_point };
}

void infer_qgemm(ShapeContext& node) {
  using namespace qgemm_input;
  if (node.has_input(y_scale) != node.has_input(y_zero_point)) node.fail("y_scale and y_zero_point go together");
  node.set_type(0, node.has_input(y_zero_point) ? node.input(y_zero_point).element_type() : ElementType::Float);
  const Shape shape = set_gemm_shape(node, b, c);
  require_per_tensor(node, {a_scale, a_zero_point, y_scale, y_zero_point});
  for (const size_t parameter : {b_scale, b_zero_point}) require_quantization_parameter(node, parameter, shape, {});
}

void run_qgemm(KernelContext& node) {
  using namespace qgemm_input;
  const Tensor left = oriented(node, a, 0);
  const Tensor right = oriented(node, b, 1);
  const Tensor one = Tensor::of<float>({}, {1});
  Tensor output = node.output(0);
  auto values = matmul(dequantize(left, one, optional_tensor(node, a_zero_point)), left.shape(),
                       dequantize(right, one, optional_tensor(node, b_zero_point)), right.shape());
  const auto addend = gemm_addend(node, c, output);
  const auto scales = spread_parameter(node.input(b_scale), output.shape());
  const double factor = node.attribute<float>("alpha") * node.input(a_scale).item<double>();
  for (size_t at = 0; at < values.size(); ++at) values[at] = (values[at] + addend[at]) * factor * scales[at];
  if (node.has_input(y_scale)) {
    quantize(values, node.input(y_scale), &node.input(y_zero_point), output);
  } else {
    output.assign(values);
  }
}

void infer_integer_to_float(ShapeContext& node) {
  node.set_type(0, node.require_same_type({2, 3, 6}));
  set_biased_product(node, 6);
  // ONNX Runtime also takes A's scale and B's in each other's place, so only the zero points are checked here.
  require_factor_parameter(node, 0, 4, Factor::Left);
  require_factor_parameter(node, 1, 5, Factor::Right);
}

/// Multiplies a product by the scale of one of its factors: one number, one per column, or one that broadcasts.
void scale_product(std::vector<double>& values, const KernelContext& node, const Tensor& scale, const Sizes& shape) {
  const Sizes& own = scale.shape();
  const auto stretches = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  const bool fits = own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), stretches);
  if (scale.size() != 1 && !fits)
    node.fail(fmt::format("a scale of [{}] does not fit the result", fmt::join(own, ", ")));
  const auto factors = broadcast_to(scale.size() == 1 ? scale.reshaped({}) : scale, shape).to_vector<double>();
  for (size_t at = 0; at < values.size(); ++at) values[at] *= factors[at];
}

/// The output for a quantized `a`, and for B in input 1 with its parameters and the bias at these positions.
void run_quantized_product(KernelContext& node, const Tensor& a, const Tensor& a_scale, const Tensor* a_zero_point,
                           size_t b_scale, size_t b_zero_point) {
  const Tensor& b = node.input(1);
  Tensor output = node.output(0);
  auto values = matmul(factor_values(a, nullptr, a_zero_point, Factor::Left), a.shape(),
                       factor_values(b, nullptr, optional_tensor(node, b_zero_point), Factor::Right), b.shape());
  scale_product(values, node, a_scale, output.shape());
  scale_product(values, node, node.input(b_scale), output.shape());
  add_repeated(values, node, b_zero_point + 1);
  output.assign(values);
}

void run_integer_to_float(KernelContext& node) {
  run_quantized_product(node, node.input(0), node.input(2), optional_tensor(node, 4), 3, 5);
}

void infer_dynamic_quantize_matmul(ShapeContext& node) {
  set_biased_product(node, 4);
  require_factor_parameter(node, 1, 3, Factor::Right);
}

void run_dynamic_quantize_matmul(KernelContext& node) {
  const auto values = node.input(0).to_vector<double>();
  const DynamicQuantization chosen(values);
  const Tensor a(ElementType::UInt8, node.input(0).shape());
  quantize(values, chosen.scale, &chosen.zero_point, a);
  run_quantized_product(node, a, chosen.scale, &chosen.zero_point, 2, 3);
}

void infer_distances(ShapeContext& node) {
  node.require_same_type({0, 1});
  const Shape& a = node.input(0).with_rank(2).shape();
  const Shape& b = node.input(1).with_rank(2).shape();
  node.require_equal(a[1], b[1], "the lengths of A's and B's rows");
  node.set_shape(0, {a[0], b[0]});
}

void run_distances(KernelContext& node) {
  const auto a = node.input(0).to_vector<double>();
  const auto b = node.input(1).to_vector<double>();
  const int64_t length = node.input(0).shape()[1];
  const bool squared = choice_of(node, "metric", {"sqeuclidean", "euclidean"}) == 0;
  Tensor output = node.output(0);
  std::vector<double> distances;
  for_each_index(output.shape(), [&](const Sizes& pair) {
    double sum = 0;
    for (int64_t at = 0; at < length; ++at) sum += std::pow(a[pair[0] * length + at] - b[pair[1] * length + at], 2);
    distances.push_back(squared ? sum : std::sqrt(sum));
  });
  output.assign(distances);
}

}  // namespace

void register_products(Registry& registry) {
  const auto transposing = [&](std::string_view name) {
    return define(registry, name).attribute("alpha", 1.0F).attribute("transA", 0).attribute("transB", 0);
  };
  transposing("FusedMatMul")
      .inputs(2)
      .attribute("transBatchA", 0)
      .attribute("transBatchB", 0)
      .shape(infer_fused_matmul)
      .kernel(run_fused_matmul);
  transposing("TransposeMatMul").inputs(2).shape(infer_fused_matmul).kernel(run_fused_matmul);
  transposing("FusedGemm")
      .inputs(2, 3)
      .attribute("beta", 1.0F)
      .attributes({"activation", "activation_alpha", "activation_beta", "activation_gamma"})
      .shape(infer_fused_gemm)
      .kernel(run_fused_gemm);
  transposing("QGemm").inputs(6, 9).shape(infer_qgemm).kernel(run_qgemm);
  define(registry, "GemmFastGelu").inputs(2, 3).shape(infer_gemm_fast_gelu).kernel(run_gemm_fast_gelu);
  define(registry, "MatMulIntegerToFloat").inputs(4, 7).shape(infer_integer_to_float).kernel(run_integer_to_float);
  define(registry, "DynamicQuantizeMatMul")
      .inputs(3, 5)
      .shape(infer_dynamic_quantize_matmul)
      .kernel(run_dynamic_quantize_matmul);
  define(registry, "CDist").inputs(2).attribute("metric", "sqeuclidean").shape(infer_distances).kernel(run_distances);
}

}  // namespace onnxray::ops::microsoft
