// The Reduce family. Each operator maps the elements, folds them, and finishes the result.

#include <limits>

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::math {
namespace {

template <class T> using Line = const std::vector<T>&;

template <class T> T same(T x) { return x; }
template <class T> T squared(T x) { return times(x, x); }

template <class T, T (*Map)(T) = same> T sum_of(Line<T> line, ElementType /*type*/ = {}) {
  T sum = 0;
  for (const T x : line) sum += Map(x);
  return sum;
}

template <class T> T product_of(Line<T> line, ElementType /*type*/) {
  T product = 1;
  for (const T x : line) product = times(product, x);
  return product;
}

template <class T> T mean_of(Line<T> line, ElementType /*type*/) {
  return line.empty() ? 0 : sum_of<T>(line) / static_cast<T>(line.size());
}

template <class T> T largest_in(Line<T> line, ElementType type) {
  T largest = static_cast<T>(is_floating(type) ? -std::numeric_limits<double>::infinity() : lowest_of(type));
  for (const T x : line) largest = greater(largest, x);
  return largest;
}

template <class T> T least_in(Line<T> line, ElementType type) {
  // The largest 64-bit integers are no doubles, but their successors are.
  T least = static_cast<T>(is_floating(type) ? std::numeric_limits<double>::infinity() : largest_of(type) + 1) - 1;
  for (const T x : line) least = lesser(least, x);
  return least;
}

double log_sum_exp(Line<double> line, ElementType /*type*/) {
  const double largest = largest_in<double>(line, ElementType::Double);
  if (!std::isfinite(largest)) return largest;
  double sum = 0;
  for (const double x : line) sum += std::exp(x - largest);
  return largest + std::log(sum);
}

struct Reduction {
  const char* name;
  int axes_input_since;
  double (*real)(Line<double>, ElementType);
  Whole (*whole)(Line<Whole>, ElementType) = nullptr;  ///< without it, integers pass through doubles
  ElementMath::Binary symbolic_fold = nullptr;
  ElementMath::Unary symbolic_map = nullptr;
};

constexpr Reduction reductions[] = {
    {"ReduceL1", 18, sum_of<double, magnitude>, sum_of<Whole, magnitude>, &ElementMath::add, &ElementMath::abs},
    {"ReduceL2", 18, [](Line<double> line, ElementType) { return std::sqrt(sum_of<double, squared>(line)); }},
    {"ReduceLogSum", 18, [](Line<double> line, ElementType) { return std::log(sum_of<double>(line)); }},
    {"ReduceLogSumExp", 18, log_sum_exp},
    {"ReduceMax", 18, largest_in<double>, largest_in<Whole>, &ElementMath::max},
    {"ReduceMean", 18, mean_of<double>, mean_of<Whole>},
    {"ReduceMin", 18, least_in<double>, least_in<Whole>, &ElementMath::min},
    {"ReduceProd", 18, product_of<double>, product_of<Whole>, &ElementMath::multiply},
    {"ReduceSum", 13, sum_of<double>, sum_of<Whole>, &ElementMath::add},
    {"ReduceSumSquare", 18, sum_of<double, squared>, sum_of<Whole, squared>, &ElementMath::add, &ElementMath::square},
};

bool reduces_all(const NodeContext& node, const Sizes& axes) {
  return axes.empty() && !strict_flag(node, "noop_with_empty_axes", 0);
}

/// Whether each axis is reduced. As in ONNX Runtime, one may be named twice.
std::vector<bool> reduced_axes(const NodeContext& node, const Sizes& axes, size_t rank) {
  std::vector<bool> reduced(rank, reduces_all(node, axes));
  for (const int64_t axis : axes) reduced[node.axis(axis, rank)] = true;
  return reduced;
}

/// Output element i is made of the input's elements at `starts[i] + steps[j]`.
struct ReducedLines {
  ReducedLines(const Sizes& shape, const std::vector<bool>& reduced) {
    Sizes kept = shape;
    Sizes folded = shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) (reduced[axis] ? kept : folded)[axis] = 1;
    starts = strided_offsets(kept, strides_of(shape));
    if (!starts.empty()) steps = strided_offsets(folded, strides_of(shape));
  }

  Sizes starts;
  Sizes steps;
};

void follow_reduction(ShapeContext& node, const Reduction& reduction, const std::vector<bool>& reduced) {
  const Operand input = node.input(0);
  if (reduction.symbolic_fold == nullptr || !followed_sizes(node)) return;
  const std::optional<Sizes> sizes = small_sizes(input.shape());
  if (!sizes) return;
  const ElementMath math(node, input.element_type());
  std::vector<Fraction> elements = elements_of(input, *sizes);
  if (reduction.symbolic_map != nullptr) {
    for (Fraction& element : elements) element = (math.*reduction.symbolic_map)(element);
  }
  const ReducedLines lines(*sizes, reduced);
  std::vector<Fraction> results;
  for (const int64_t start : lines.starts) {
    Fraction result = elements[start];
    for (size_t step = 1; step < lines.steps.size(); ++step)
      result = (math.*reduction.symbolic_fold)(result, elements[start + lines.steps[step]]);
    results.push_back(std::move(result));
  }
  set_elements(node, std::move(results));
}

void infer_reduction_on_unknown_axes(ShapeContext& node) {
  const Shape& input = node.input(0).shape();
  const auto unknown = [&] { return node.unknown_size("the axes are not known"); };
  const bool one_axis = node.input(1).has_rank() && node.input(1).element_count() == 1;
  Shape shape;
  if (strict_flag(node, "keepdims", 1)) {
    for (const Dim& dim : input) shape.push_back(dim == 1 || (one_axis && input.size() == 1) ? 1 : unknown());
  } else if (one_axis) {
    for (size_t axis = 1; axis < input.size(); ++axis)
      shape.push_back(input[axis - 1] == input[axis] ? input[axis] : unknown());
  } else if (!input.empty()) {
    node.give_up("the axes are not known, so neither is the rank");
  }
  node.set_shape(0, std::move(shape));
}

std::optional<Sizes> known_axes(const ShapeContext& node) {
  if (!node.has_input(1)) return node.attribute<Sizes>("axes", {});
  if (node.input(1).has_rank() && node.input(1).element_count() == 0) return Sizes();
  return node.input(1).known_integers();
}

void infer_reduction(ShapeContext& node, const Reduction& reduction) {
  const std::optional<Sizes> axes = known_axes(node);
  if (!axes) return infer_reduction_on_unknown_axes(node);
  const bool keeps = strict_flag(node, "keepdims", 1);
  if (!keeps && !node.input(0).has_rank() && reduces_all(node, *axes)) return node.set_shape(0, {});
  const Shape& input = node.input(0).shape();
  const std::vector<bool> reduced = reduced_axes(node, *axes, input.size());
  Shape shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (keeps || !reduced[axis]) shape.push_back(reduced[axis] ? 1 : input[axis]);
  }
  node.set_shape(0, std::move(shape));
  follow_reduction(node, reduction, reduced);
}

template <class T> void reduce_numbers(KernelContext& node, T (*reduce)(Line<T>, ElementType)) {
  const Tensor& input = node.input(0);
  const Tensor result = node.output(0);
  const Sizes axes = node.has_input(1) ? node.input(1).to_vector<int64_t>() : node.attribute<Sizes>("axes", {});
  const ReducedLines lines(input.shape(), reduced_axes(node, axes, input.rank()));
  const std::vector<T> numbers = numbers_of<T>(input);
  std::vector<T> line(lines.steps.size());
  std::vector<T> results;
  results.reserve(lines.starts.size());
  for (const int64_t start : lines.starts) {
    for (size_t step = 0; step < line.size(); ++step) line[step] = numbers[start + lines.steps[step]];
    results.push_back(reduce(line, input.element_type()));
  }
  store(result, results);
}

OperatorBuilder define_reduction(Registry& registry, const Reduction& reduction, OpsetRange opsets, size_t max_inputs) {
  return define(registry, reduction.name, opsets, 1, max_inputs)
      .attribute("keepdims", 1)
      .typed_like(0)
      .passes_on(reduction.symbolic_fold != nullptr ? Positions{0} : Positions())
      .shape([&reduction](ShapeContext& node) { infer_reduction(node, reduction); })
      .kernel([&reduction](KernelContext& node) {
        const bool whole = reduction.whole != nullptr && !is_floating(node.input(0).element_type());
        whole ? reduce_numbers(node, reduction.whole) : reduce_numbers(node, reduction.real);
      });
}

}  // namespace

void register_reductions(Registry& registry) {
  for (const Reduction& reduction : reductions) {
    define_reduction(registry, reduction, {1, reduction.axes_input_since - 1}, 1).attributes({"axes"});
    define_reduction(registry, reduction, {reduction.axes_input_since}, 2)
        .attribute("noop_with_empty_axes", 0)
        .axes_inputs({1});
  }
}

}  // namespace onnxray::ops::math
