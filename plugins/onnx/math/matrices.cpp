// MatMul, Gemm, GroupedMatMul and Det.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/fused.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/operands.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::math {
namespace {

template <class T> std::vector<T> matrix_product(const Tensor& a, const Tensor& b) {
  return matmul(a.to_vector<T>(), a.shape(), b.to_vector<T>(), b.shape());
}

void infer_matmul(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1}));
  node.set_shape(0, matmul_shape(node, node.input(0).shape(), node.input(1).shape()));
}

void run_matmul(KernelContext& node) {
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  if (is_floating(result.element_type())) return result.assign(matrix_product<double>(node.input(0), node.input(1)));
  result.assign(matrix_product<uint64_t>(node.input(0), node.input(1)));
}

void infer_gemm(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1, 2}));
  const Operand b = node.input(1).with_rank(2);
  const int a_rows = node.flag("transA") ? 1 : 0;
  const int b_rows = node.flag("transB") ? 1 : 0;
  // ONNX Runtime takes a vector for a row, and exports of `x.squeeze()` rely on it, so A's rank stays open.
  const Shape a = node.input(0).has_rank()
                      ? node.input(0).with_rank(2).shape()
                      : Shape{node.unknown_size("A's rank is unknown"), node.unknown_size("A's rank is unknown")};
  node.require_equal(a[1 - a_rows], b[b_rows], "A's columns and B's rows");
  Shape shape{a[a_rows], b[1 - b_rows]};
  if (node.has_input(2) && node.input(2).has_rank()) node.require_broadcastable(node.input(2).shape(), shape, "C");
  node.set_shape(0, std::move(shape));
}

/// From opset 29 on, A is a vector or has any leading axes.
void infer_batched_gemm(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1, 2}));
  const Operand b = node.input(1).with_rank(2);
  const int b_rows = node.flag("transB") ? 1 : 0;
  Shape shape = node.input(0).with_min_rank(1).shape();
  if (node.flag("transA") && shape.size() > 1) std::swap(shape.back(), shape[shape.size() - 2]);
  node.require_equal(shape.back(), b[b_rows], "A's columns and B's rows");
  shape.back() = b[1 - b_rows];
  if (node.has_input(2) && node.input(2).has_rank()) node.require_broadcastable(node.input(2).shape(), shape, "C");
  node.set_shape(0, std::move(shape));
}

template <class T> void compute_gemm(KernelContext& node, Tensor result, T alpha, T beta) {
  const auto factor = [&](size_t index, std::string_view flag) {
    const Tensor& given = node.input(index);
    return node.flag(flag) ? transposed(given, factor_permutation(node, index, given.rank())) : given;
  };
  std::vector<T> sums = matrix_product<T>(factor(0, "transA"), factor(1, "transB"));
  for (T& sum : sums) sum *= alpha;
  if (node.has_input(2) && beta != 0) {
    const std::vector<T> c = broadcast_to(node.input(2), result.shape()).template to_vector<T>();
    for (size_t index = 0; index < sums.size(); ++index) sums[index] += beta * c[index];
  }
  result.assign(sums);
}

void run_gemm(KernelContext& node) {
  const Tensor result = node.output(0);
  const float alpha = node.attribute<float>("alpha");
  const float beta = node.attribute<float>("beta");
  const auto is_whole_factor = [](float x) { return std::fabs(x) < 0x1p63F && x == std::trunc(x); };
  if (is_floating(result.element_type()) || !is_whole_factor(alpha) || !is_whole_factor(beta))
    return compute_gemm<double>(node, result, alpha, beta);
  compute_gemm<uint64_t>(node, result, static_cast<int64_t>(alpha), static_cast<int64_t>(beta));
}

OperatorBuilder define_gemm(Registry& registry, OpsetRange opsets, size_t min_inputs) {
  return define(registry, "Gemm", opsets, min_inputs, 3)
      .attribute("alpha", 1.0F)
      .attribute("beta", 1.0F)
      .attribute("transA", 0)
      .attribute("transB", 0)
      .shape(infer_gemm)
      .kernel(run_gemm);
}

void infer_grouped_matmul(ShapeContext& node) {
  node.set_type(0, node.require_same_type({0, 1, 3}));
  const Operand x = node.input(0).with_rank(2);
  const Operand weights = node.input(1).with_rank(3);
  const Operand groups = node.input(2).with_rank(2);
  if (groups.element_type() != ElementType::Unknown && !is_integer(groups.element_type()))
    node.fail("group_indices must be integers");
  const bool is_transposed = node.flag("transB");
  const Dim depth =
      node.require_equal(x[1], weights[is_transposed ? 2 : 1], "the input's columns and the weights' rows");
  const Dim rows = node.require_equal(x[0], groups[0], "the rows of the input and of group_indices");
  const Dim& columns = weights[is_transposed ? 1 : 2];
  require_shape(node, 3, {weights[0], columns}, "the bias's shape and [groups, columns]");
  const Shape shape = {rows, groups[1], columns};
  node.set_shape(0, shape);
  limit_work(node, {shape, {depth}});
}

void run_grouped_matmul(KernelContext& node) {
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  const int64_t depth = node.input(0).shape()[1];
  const int64_t columns = result.shape()[2];
  const int64_t group_count = node.input(1).shape()[0];
  const bool is_transposed = node.flag("transB");
  const auto x = node.input(0).to_vector<double>();
  const auto weights = node.input(1).to_vector<double>();
  const auto bias = node.has_input(3) ? node.input(3).to_vector<double>() : std::vector<double>();
  std::vector<double> y(result.size());
  for (int64_t choice = 0; const int64_t group : node.input(2).to_vector<int64_t>()) {
    if (group < 0 || group >= group_count)
      node.fail(fmt::format("the group index {} is not from 0 to {}", group, group_count - 1));
    const double* own = weights.data() + group * depth * columns;
    double* row = &y[choice * columns];
    if (!bias.empty()) std::copy_n(&bias[group * columns], columns, row);
    gemm(Matrix::of(x.data() + choice++ / result.shape()[1] * depth, 1, depth),
         is_transposed ? Matrix::of(own, columns, depth).transposed() : Matrix::of(own, depth, columns), row);
  }
  result.assign(y);
}

void infer_det(ShapeContext& node) {
  const Operand x = node.input(0).with_min_rank(2);
  node.require_equal(x[-2], x[-1], "the rows and the columns");
  node.set_shape(0, Shape(x.shape().begin(), x.shape().end() - 2));
}

/// By elimination with the largest pivot, which destroys `matrix`.
double determinant(double* matrix, int64_t size) {
  double product = 1;
  for (int64_t column = 0; column < size; ++column) {
    double* own = matrix + column * size;
    double* pivot = own;
    for (double* row = own + size; row < matrix + size * size; row += size) {
      if (std::fabs(row[column]) > std::fabs(pivot[column])) pivot = row;
    }
    if (pivot[column] == 0) return 0;
    product *= pivot == own ? pivot[column] : -pivot[column];
    if (pivot != own) std::swap_ranges(own, own + size, pivot);
    for (double* row = own + size; row < matrix + size * size; row += size) {
      const double factor = row[column] / own[column];
      for (int64_t next = column + 1; next < size; ++next) row[next] -= factor * own[next];
    }
  }
  return product;
}

void run_det(KernelContext& node) {
  Tensor result = node.output(0);
  std::vector<double> matrices = numbers_of<double>(node.input(0));
  const int64_t size = node.input(0).shape().back();
  std::vector<double> determinants(result.size());
  for (int64_t index = 0; index < result.size(); ++index)
    determinants[index] = determinant(matrices.data() + index * size * size, size);
  result.assign(determinants);
}

}  // namespace

void register_matrices(Registry& registry) {
  define(registry, "MatMul", {1}, 2, 2).shape(infer_matmul).kernel(run_matmul);
  define_gemm(registry, {1, 6}, 3).attribute("broadcast", 0);
  define_gemm(registry, {7, 10}, 3);
  define_gemm(registry, {11, 28}, 2);
  define_gemm(registry, {29}, 2).shape(infer_batched_gemm);
  define(registry, "GroupedMatMul", {29}, 3, 4)
      .attribute("transB", 0)
      .shape(infer_grouped_matmul)
      .kernel(run_grouped_matmul);
  define(registry, "Det", {11}, 1, 1).typed_like(0).shape(infer_det).kernel(run_det);
}

}  // namespace onnxray::ops::math
