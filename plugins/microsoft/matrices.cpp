// Inverse, and the products of 16-bit integers and of 4-bit weights in one blob.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "families.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// ONNX Runtime does not check that the matrices are square, so only the kernel does.
void infer_inverse(ShapeContext& node) {
  const Operand x = node.input(0).with_min_rank(2);
  keep_shape(node);
  limit_work(node, {x.shape(), {x[-1]}});
}

/// Gauss-Jordan elimination on the rows with the identity beside them.
void invert(double* matrix, int64_t size) {
  std::vector<std::vector<double>> rows(size, std::vector<double>(2 * size));
  for (int64_t row = 0; row < size; ++row) {
    std::copy_n(matrix + row * size, size, rows[row].begin());
    rows[row][size + row] = 1;
  }
  for (int64_t step = 0; step < size; ++step) {
    const auto weight = [step](const std::vector<double>& row) { return std::fabs(row[step]); };
    std::vector<double>& pivot = rows[step];
    pivot.swap(*std::ranges::max_element(rows.begin() + step, rows.end(), {}, weight));
    for (const double divisor = pivot[step]; double& element : pivot) element /= divisor;
    for (std::vector<double>& row : rows) {
      const double factor = row[step];
      for (int64_t at = 0; &row != &pivot && at < 2 * size; ++at) row[at] -= factor * pivot[at];
    }
  }
  for (int64_t row = 0; row < size; ++row) std::copy_n(rows[row].begin() + size, size, matrix + row * size);
}

void run_inverse(KernelContext& node) {
  auto values = node.input(0).to_vector<double>();
  const int64_t size = node.input(0).shape().back();
  if (node.input(0).shape()[node.input(0).rank() - 2] != size) node.fail("the matrices must be square");
  for (size_t first = 0; first < values.size(); first += size * size) invert(&values[first], size);
  node.output(0).assign(values);
}

void infer_matmul_integer16(ShapeContext& node) {
  for (const size_t input : {0, 1}) require_type(node, input, {ElementType::Int16, ElementType::UInt16});
  const ElementType left = node.input(0).element_type();
  const ElementType right = node.input(1).element_type();
  const bool is_signed = left == ElementType::Int16 || right == ElementType::Int16;
  const ElementType otherwise =
      left == ElementType::UInt16 && left == right ? ElementType::UInt32 : ElementType::Unknown;
  node.set_type(0, is_signed ? ElementType::Int32 : otherwise);
  const Shape shape = matmul_shape(node, node.input(0).shape(), node.input(1).shape());
  node.set_shape(0, shape);
  limit_work(node, {shape, {node.input(0)[-1]}});
}

void run_matmul_integer16(KernelContext& node) {
  const Tensor& a = node.input(0);
  const Tensor& b = node.input(1);
  node.output(0).assign(matmul(a.to_vector<uint64_t>(), a.shape(), b.to_vector<uint64_t>(), b.shape()));
}

/// MatMulFpQ4 stores each column in blocks: a float scale, perhaps a zero point, then the codes. The low halves of the
/// bytes hold the first codes, and the high halves the others.
constexpr int64_t block_rows = 32;
constexpr int64_t code_bytes = block_rows / 2;

int64_t block_bytes(const NodeContext& node) { return 4 + (node.flag("blk_quant_type") ? 1 : 0) + code_bytes; }

void infer_blob_product(ShapeContext& node) {
  require_type(node, 1, {ElementType::UInt8});
  require_count(node, 2, 2, "B_shape");
  const Shape weights = node.input(2).integers();
  node.require(ge(weights[1], 0), "B_shape must not be negative");
  node.set_shape(0, matmul_shape(node, node.input(0).shape(), weights));
  require_count(node, 1, weights[1] * ceil_div(weights[0], block_rows) * block_bytes(node), "B");
  limit_work(node, {node.input(0).shape(), {weights[1]}});
}

void run_blob_product(KernelContext& node) {
  const Sizes shape = node.input(2).to_vector<int64_t>();
  const int64_t blocks = (shape[0] + block_rows - 1) / block_rows;
  const int64_t size = block_bytes(node);
  const auto blob = node.input(1).data<uint8_t>();
  std::vector<double> weights(buffer_length(element_count(shape)));
  for (int64_t at = 0; at < std::ssize(weights); ++at) {
    const int64_t row = at / shape[1];
    const auto block = blob.subspan((at % shape[1] * blocks + row / block_rows) * size, size);
    float scale = 0;
    std::memcpy(&scale, block.data(), sizeof scale);
    const int pair = block.last(code_bytes)[row % code_bytes];
    const int zero = size > 4 + code_bytes ? block[4] : 8;
    weights[at] = scale * static_cast<float>((row % block_rows < code_bytes ? pair % 16 : pair / 16) - zero);
  }
  node.output(0).assign(matmul(node.input(0).to_vector<double>(), node.input(0).shape(), weights, shape));
}

}  // namespace

void register_matrices(Registry& registry) {
  define(registry, "Inverse").inputs(1).may_overwrite({0}).shape(infer_inverse).kernel(run_inverse);
  define(registry, "MatMulFpQ4")
      .inputs(3)
      .attribute("blk_quant_type", 1)
      .size_inputs({2})
      .continuous({0})
      .shape(infer_blob_product)
      .kernel(run_blob_product);
  registry.op(domain, "MatMulInteger16")
      .inputs(2)
      .outputs(1)
      .deterministic()
      .shape(infer_matmul_integer16)
      .kernel(run_matmul_integer16);
}

}  // namespace onnxray::ops::microsoft
