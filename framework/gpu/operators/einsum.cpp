// Einsum, as a chain of batched matrix products.

#include <map>

#include "onnxray/opkit/equation.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

using ops::has_label;
using ops::joined;
using ops::Labels;

struct LabelledTensor {
  Operand tensor;
  Labels labels;
};

class EinsumChain {
 public:
  EinsumChain(Recorder& step, std::map<int, int64_t> sizes)
      : step_(&step),
        sizes_(std::move(sizes)),
        type_(is_floating(step.output(0).type) ? ElementType::Float : step.output(0).type) {}

  /// The elements over these labels: repeated along those it lacks, and on the diagonal of its repeated ones.
  static View view_over(const LabelledTensor& term, const Labels& labels) {
    const Sizes own = View::stretched(term.tensor, term.tensor.rank()).strides;
    View view{term.tensor, Sizes(labels.size())};
    for (size_t axis = 0; axis < own.size(); ++axis)
      view.strides[std::ranges::find(labels, term.labels[axis]) - labels.begin()] += own[axis];
    return view;
  }

  /// `term` summed over the labels that are not `needed`.
  [[nodiscard]] LabelledTensor summed(const LabelledTensor& term, const Labels& needed) const {
    Labels kept;
    Labels others;
    for (const int label : term.labels) {
      if (!has_label(kept, label) && !has_label(others, label))
        (has_label(needed, label) ? kept : others).push_back(label);
    }
    if (others.empty()) return term;
    const Operand lines = arranged(term, joined(kept, others));
    LabelledTensor sums{step_->scratch(type_, shape_of(kept)), kept};
    step_->fold(lines, lines_over(lines.shape, kept.size(), lines.rank()), fold_of("ReduceSum", type_), sums.tensor);
    return sums;
  }

  /// The product of `a` and `b`, summed over the labels that are not `needed`.
  [[nodiscard]] LabelledTensor contracted(const LabelledTensor& a, const LabelledTensor& b,
                                          const Labels& needed) const {
    Labels batch;
    Labels rows;
    Labels columns;
    Labels inner;
    for (const int label : joined(a.labels, b.labels)) {
      const bool is_shared = has_label(a.labels, label) && has_label(b.labels, label);
      Labels& group = !has_label(needed, label)    ? inner
                      : is_shared                  ? batch
                      : has_label(a.labels, label) ? rows
                                                   : columns;
      if (!has_label(group, label)) group.push_back(label);
    }
    const Labels labels = joined(joined(batch, rows), columns);
    LabelledTensor result{step_->scratch(type_, shape_of(labels)), labels};
    const Operand left = arranged(a, joined(joined(batch, rows), inner));
    const Operand right = arranged(b, joined(joined(batch, inner), columns));
    const int64_t m = count_of(rows);
    const int64_t n = count_of(columns);
    const int64_t k = count_of(inner);
    const Product product{
        m, n, k, {left, k, 1, {m * k}}, {right, n, 1, {k * n}}, {result.tensor, n, 1, {m * n}}, {count_of(batch)}};
    is_floating(type_) ? step_->multiply(product) : step_->multiply_integers(product);
    return result;
  }

 private:
  [[nodiscard]] Sizes shape_of(const Labels& labels) const {
    Sizes shape;
    for (const int label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }
  [[nodiscard]] int64_t count_of(const Labels& labels) const { return element_count(shape_of(labels)); }

  [[nodiscard]] Operand arranged(const LabelledTensor& term, const Labels& labels) const {
    const Sizes shape = shape_of(labels);
    if (term.labels == labels && term.tensor.shape == shape) return term.tensor;
    Operand result = step_->scratch(term.tensor.type, shape);
    step_->copy_permuted(shape, view_over(term, labels), View::of(result));
    return result;
  }

  Recorder* step_;
  std::map<int, int64_t> sizes_;
  ElementType type_;
};

void record_einsum(Recorder& step) {
  const Operand y = step.output(0);
  const ops::Equation equation(step, [&](size_t index, const ops::EinsumTerm&) { return step.input(index).rank(); });
  std::map<int, int64_t> sizes;
  for (size_t index = 0; index < step.input_count(); ++index) {
    const Operand input = step.input(index);
    if (input.size() == 0) return step.clear(y);
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      int64_t& size = sizes[equation.inputs[index][axis]];
      size = std::max(size, input.shape[axis]);
    }
  }
  const EinsumChain chain(step, std::move(sizes));
  LabelledTensor total;
  for (size_t index = 0; index < step.input_count(); ++index) {
    Labels needed = equation.output;
    for (size_t later = index + 1; later < step.input_count(); ++later)
      needed = joined(std::move(needed), equation.inputs[later]);
    const LabelledTensor own = chain.summed({step.input(index), equation.inputs[index]}, joined(needed, total.labels));
    total = index == 0 ? own : chain.contracted(total, own, needed);
  }
  step.copy_permuted(y.shape, EinsumChain::view_over(total, equation.output), View::of(y));
}

}  // namespace

void add_einsum(Implementations& table) {
  table.add("", "Einsum", {.record = record_einsum, .types = Types::Computable});
}

}  // namespace onnxray::gpu
