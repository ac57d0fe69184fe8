// Einsum, computed as a chain of batched matrix products.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "onnx/math/groups.h"
#include "onnxray/opkit/equation.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::math {
namespace {

void infer_einsum(ShapeContext& node) {
  std::vector<size_t> inputs(node.input_count());
  std::iota(inputs.begin(), inputs.end(), 0);
  node.set_type(0, node.require_same_type(inputs));
  const Equation equation(node, [&](size_t index, const EinsumTerm& term) {
    const Operand input = node.input(index);
    return (term.has_ellipsis() ? input.with_min_rank(term.letters.size()) : input.with_rank(term.letters.size()))
        .rank();
  });
  // As in numpy and ONNX Runtime, an axis of size 1 broadcasts to the same letter of another input.
  std::map<int, Dim> sizes;
  for (const size_t index : inputs) {
    const Labels& labels = equation.inputs[index];
    const Shape& shape = node.input(index).shape();
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const size_t first = std::ranges::find(labels, labels[axis]) - labels.begin();
      if (first < axis) node.require_equal(shape[first], shape[axis], "the axes of a diagonal");
      Dim& size = sizes.try_emplace(labels[axis], 1).first->second;
      size = node.broadcast(size, shape[axis]);
    }
  }
  Shape all_sizes;
  for (const auto& [label, size] : sizes) all_sizes.push_back(size);
  Shape shape;
  for (const int label : equation.output) {
    const auto found = sizes.extract(label);
    if (!found) node.fail(fmt::format("the output's letter {:c} is repeated, or is in no input", label));
    shape.push_back(found.mapped());
  }
  node.set_shape(0, std::move(shape));
  // Each operand is multiplied in, and compared with those after it.
  limit_work(node, {all_sizes, {std::ssize(inputs), std::ssize(inputs), std::ssize(all_sizes)}});
}

template <class T> class Contraction {
 public:
  struct Labelled {
    Labels labels;
    Sizes shape;
    std::vector<T> numbers;
  };

  explicit Contraction(std::map<int, int64_t> sizes) : sizes_(std::move(sizes)) {}

  /// The elements of `tensor` over these labels: repeated along those it lacks, and on the diagonal of its repeated
  /// ones.
  [[nodiscard]] std::vector<T> arranged(const Labelled& tensor, const Labels& labels) const {
    const Sizes own = broadcast_strides(tensor.shape, tensor.shape.size());
    Sizes strides(labels.size());
    for (size_t axis = 0; axis < own.size(); ++axis)
      strides[std::ranges::find(labels, tensor.labels[axis]) - labels.begin()] += own[axis];
    std::vector<T> numbers;
    for (const int64_t offset : strided_offsets(shape_of(labels), strides)) numbers.push_back(tensor.numbers[offset]);
    return numbers;
  }

  /// The product of `a` and `b`, summed over the labels that are not `needed`.
  [[nodiscard]] Labelled contracted(const Labelled& a, const Labelled& b, const Labels& needed) const {
    Labels batch;
    Labels rows;
    Labels columns;
    Labels summed;
    for (const auto& [label, size] : sizes_) {
      const bool in_a = has_label(a.labels, label);
      const bool in_b = has_label(b.labels, label);
      if (in_a || in_b) (!has_label(needed, label) ? summed : !in_b ? rows : !in_a ? columns : batch).push_back(label);
    }
    const auto count = [&](const Labels& labels) { return element_count(shape_of(labels)); };
    const Labels labels = joined(joined(batch, rows), columns);
    return {labels, shape_of(labels),
            matmul(arranged(a, joined(joined(batch, rows), summed)), {count(batch), count(rows), count(summed)},
                   arranged(b, joined(joined(batch, summed), columns)), {count(batch), count(summed), count(columns)})};
  }

 private:
  [[nodiscard]] Sizes shape_of(const Labels& labels) const {
    Sizes shape;
    for (const int label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  std::map<int, int64_t> sizes_;
};

template <class T> void compute_einsum(KernelContext& node, Tensor result) {
  const Equation equation(node, [&](size_t index, const EinsumTerm&) { return node.input(index).rank(); });
  std::map<int, int64_t> sizes;
  for (size_t index = 0; index < node.input_count(); ++index) {
    if (node.input(index).size() == 0) return result.assign(std::vector<T>(result.size()));
    for (size_t axis = 0; axis < node.input(index).rank(); ++axis) {
      int64_t& size = sizes[equation.inputs[index][axis]];
      size = std::max(size, node.input(index).shape()[axis]);
    }
  }
  const Contraction<T> contraction(std::move(sizes));
  const typename Contraction<T>::Labelled one{{}, {}, {1}};
  auto total = one;
  for (size_t index = 0; index < node.input_count(); ++index) {
    Labels needed = equation.output;
    for (size_t later = index + 1; later < node.input_count(); ++later)
      needed = joined(std::move(needed), equation.inputs[later]);
    const Tensor& input = node.input(index);
    // What only this input sums over is summed first, so that the other factor is not repeated along it.
    const auto own = contraction.contracted({equation.inputs[index], input.shape(), input.to_vector<T>()}, one,
                                            joined(needed, total.labels));
    total = contraction.contracted(total, own, needed);
  }
  result.assign(contraction.arranged(total, equation.output));
}

void run_einsum(KernelContext& node) {
  const Tensor result = node.output(0);
  is_floating(result.element_type()) ? compute_einsum<double>(node, result) : compute_einsum<uint64_t>(node, result);
}

}  // namespace

void register_einsum(Registry& registry) {
  define(registry, "Einsum", {12}, 1, Operator::many).attributes({"equation"}).shape(infer_einsum).kernel(run_einsum);
}

}  // namespace onnxray::ops::math
