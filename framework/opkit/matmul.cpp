#include "onnxray/opkit/matmul.h"

#include <algorithm>

#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops {
namespace {

/// A batched product as a list of plain ones.
struct MatMulPlan {
  MatMulPlan(Sizes a, Sizes b) {
    if (a.size() == 1) a.insert(a.begin(), 1);
    if (b.size() == 1) b.push_back(1);
    // Against a single matrix, all of A is one tall matrix.
    if (b.size() == 2) a = {count_of(a, 0, a.size() - 1), a.back()};
    rows = a[a.size() - 2];
    depth = a.back();
    columns = b.back();
    if (rows == 0 || columns == 0) return;
    const size_t rank = std::max(a.size(), b.size()) - 2;
    a.insert(a.begin(), rank + 2 - a.size(), 1);
    b.insert(b.begin(), rank + 2 - b.size(), 1);
    Sizes batch(rank);
    for (size_t axis = 0; axis < rank; ++axis) batch[axis] = a[axis] == 1 ? b[axis] : a[axis];
    a_offsets = strided_offsets(batch, broadcast_strides(a, rank + 2));
    b_offsets = strided_offsets(batch, broadcast_strides(b, rank + 2));
  }

  [[nodiscard]] int64_t size() const { return element_count(Sizes{std::ssize(a_offsets), rows, columns}); }

  int64_t rows;
  int64_t depth;
  int64_t columns;
  Sizes a_offsets;
  Sizes b_offsets;
};

}  // namespace

Shape matmul_shape(ShapeContext& node, const Shape& a, const Shape& b) {
  if (a.empty() || b.empty()) node.fail("a scalar is no factor of a matrix product");
  const size_t a_batch = a.size() - std::min<size_t>(a.size(), 2);
  const size_t b_batch = b.size() - std::min<size_t>(b.size(), 2);
  node.require_equal(a.back(), b[b_batch], "A's columns and B's rows");
  Shape shape(a.begin(), a.begin() + a_batch);
  if (b_batch > 0) shape = node.broadcast(shape, Shape(b.begin(), b.begin() + b_batch));
  if (a.size() > 1) shape.push_back(a[a_batch]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

std::vector<double> matmul(const std::vector<double>& a, const Sizes& a_shape, const std::vector<double>& b,
                           const Sizes& b_shape) {
  const MatMulPlan plan(a_shape, b_shape);
  std::vector<double> c(plan.size());
  for (size_t item = 0; item < plan.a_offsets.size(); ++item) {
    gemm(Matrix::of(a.data() + plan.a_offsets[item], plan.rows, plan.depth),
         Matrix::of(b.data() + plan.b_offsets[item], plan.depth, plan.columns),
         c.data() + item * plan.rows * plan.columns);
  }
  return c;
}

std::vector<uint64_t> matmul(const std::vector<uint64_t>& a, const Sizes& a_shape, const std::vector<uint64_t>& b,
                             const Sizes& b_shape) {
  const MatMulPlan plan(a_shape, b_shape);
  std::vector<uint64_t> c(plan.size());
  uint64_t* sums = c.data();
  for (size_t item = 0; item < plan.a_offsets.size(); ++item) {
    for (int64_t row = 0; row < plan.rows; ++row, sums += plan.columns) {
      for (int64_t step = 0; step < plan.depth; ++step) {
        const uint64_t factor = a[plan.a_offsets[item] + row * plan.depth + step];
        const uint64_t* line = b.data() + plan.b_offsets[item] + step * plan.columns;
        for (int64_t column = 0; column < plan.columns; ++column) sums[column] += factor * line[column];
      }
    }
  }
  return c;
}

void require_factor_parameter(ShapeContext& node, size_t factor, size_t parameter, Factor side) {
  if (!node.has_input(parameter) || !node.input(parameter).has_rank() || !node.input(factor).has_rank()) return;
  Shape own = node.input(parameter).shape();
  if (own.empty()) return;
  Shape target = node.input(factor).shape();
  if (target.size() < 2) {
    target = {1};
  } else {
    target[target.size() - (side == Factor::Left ? 1 : 2)] = 1;
    if (side == Factor::Left && own.size() == 1) own.emplace_back(1);
  }
  node.require_broadcastable(own, target, side == Factor::Left ? "A's scale or zero point" : "B's scale or zero point");
}

std::vector<double> spread_over_factor(const Tensor& parameter, const Sizes& factor_shape, Factor side) {
  const bool by_row = side == Factor::Left && parameter.rank() == 1 && factor_shape.size() > 1;
  return broadcast_to(by_row ? parameter.reshaped({parameter.size(), 1}) : parameter, factor_shape).to_vector<double>();
}

std::vector<double> factor_values(const Tensor& factor, const Tensor* scale, const Tensor* zero_point, Factor side) {
  std::vector<double> values = factor.to_vector<double>();
  if (zero_point != nullptr) {
    const std::vector<double> zeros = spread_over_factor(*zero_point, factor.shape(), side);
    for (size_t index = 0; index < values.size(); ++index) values[index] -= zeros[index];
  }
  if (scale != nullptr) {
    const std::vector<double> scales = spread_over_factor(*scale, factor.shape(), side);
    for (size_t index = 0; index < values.size(); ++index) values[index] *= scales[index];
  }
  return values;
}

}  // namespace onnxray::ops
