// Einsum, computed as a chain of batched matrix products.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "common/indexing.h"
#include "common/matmul.h"
#include "onnx/math/groups.h"

namespace onnxray::ops::math {
namespace {

/// One for each axis: its letter, or, inside an ellipsis, its negative position from the ellipsis's end.
using Labels = std::vector<int>;

bool has_label(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The part of an equation that stands for one tensor.
struct EinsumTerm {
  EinsumTerm(const NodeContext& node, std::string_view text) : letters(text), ellipsis(letters.find("...")) {
    if (has_ellipsis()) letters.erase(ellipsis, 3);
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (!std::ranges::all_of(letters, is_letter))
      node.fail(fmt::format("the term {} may have only letters and one ellipsis", in_quotes(text)));
  }

  [[nodiscard]] bool has_ellipsis() const { return ellipsis != std::string::npos; }
  [[nodiscard]] Labels labels(size_t ellipsis_rank) const {
    Labels all(letters.begin(), letters.end());
    Labels unnamed(ellipsis_rank);
    std::iota(unnamed.begin(), unnamed.end(), -static_cast<int>(ellipsis_rank));
    if (has_ellipsis()) all.insert(all.begin() + ellipsis, unnamed.begin(), unnamed.end());
    return all;
  }

  std::string letters;
  size_t ellipsis;
};

/// An ellipsis, then the letters that occur once, in order.
std::string implicit_output(std::string inputs) {
  std::erase_if(inputs, [](char c) { return c == '.' || c == ','; });
  std::ranges::sort(inputs);
  std::string output = "...";
  for (size_t index = 0; index < inputs.size(); ++index) {
    const char letter = inputs[index];
    if ((index == 0 || inputs[index - 1] != letter) && inputs[index + 1] != letter) output += letter;
  }
  return output;
}

struct Equation {
  /// `rank_of(index, term)` gives an input's rank, which fits its term.
  template <class RankOf> Equation(const NodeContext& node, RankOf rank_of) {
    std::string text = node.attribute<std::string>("equation");
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    const std::string left = text.substr(0, arrow);
    if (const size_t terms = std::ranges::count(left, ',') + 1; terms != node.input_count())
      node.fail(fmt::format("the equation has {} terms for {} inputs", terms, node.input_count()));
    size_t ellipsis_rank = 0;
    for (size_t start = 0; start <= left.size();) {
      const size_t end = std::min(left.find(',', start), left.size());
      const EinsumTerm term(node, std::string_view(left).substr(start, end - start));
      const size_t unnamed = rank_of(inputs.size(), term) - term.letters.size();
      ellipsis_rank = std::max(ellipsis_rank, unnamed);
      inputs.push_back(term.labels(unnamed));
      start = end + 1;
    }
    output = EinsumTerm(node, arrow == std::string::npos ? implicit_output(left) : text.substr(arrow + 2))
                 .labels(ellipsis_rank);
  }

  std::vector<Labels> inputs;
  Labels output;
};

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
  Shape shape;
  for (const int label : equation.output) {
    const auto found = sizes.extract(label);
    if (!found) node.fail(fmt::format("the output's letter {:c} is repeated, or is in no input", label));
    shape.push_back(found.mapped());
  }
  node.set_shape(0, std::move(shape));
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
