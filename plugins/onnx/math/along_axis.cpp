// Operators that work on each line along one axis: ArgMax and ArgMin, running sums and products, and the Softmax
// family.

#include <algorithm>
#include <numeric>
#include <utility>

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/normalization.h"

namespace onnxray::ops::math {
namespace {

void infer_arg_extreme(ShapeContext& node) {
  node.set_type(0, ElementType::Int64);
  Shape shape = node.input(0).shape();
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), shape.size());
  shape[axis] = 1;
  if (!strict_flag(node, "keepdims", 1)) shape.erase(shape.begin() + axis);
  node.set_shape(0, std::move(shape));
}

template <class T> void find_extremes(KernelContext& node, bool largest) {
  const Tensor& input = node.input(0);
  Tensor result = node.output(0);
  if (input.size() == 0 && result.size() > 0) node.fail("the axis is empty, so it has no extreme element");
  const bool last = node.attribute<int64_t>("select_last_index", 0) != 0;
  int64_t* next = result.mutable_data<int64_t>().data();
  std::vector<T> numbers = numbers_of<T>(input);
  change_lines(numbers, input.shape(), node.axis(node.attribute<int64_t>("axis"), input.rank()), [&](const auto& line) {
    size_t best = 0;
    for (size_t index = 1; index < line.size(); ++index) {
      if ((largest ? line[index] > line[best] : line[index] < line[best]) || (last && line[index] == line[best]))
        best = index;
    }
    *next++ = static_cast<int64_t>(best);
  });
}

void define_arg_extreme(Registry& registry, std::string_view name, bool largest) {
  constexpr int last_index_opset = 12;
  for (const OpsetRange opsets : {OpsetRange{1, last_index_opset - 1}, {last_index_opset}}) {
    OperatorBuilder builder = define(registry, name, opsets, 1, 1).attribute("axis", 0).attribute("keepdims", 1);
    if (opsets.first == last_index_opset) builder.attribute("select_last_index", 0);
    builder.shape(infer_arg_extreme).kernel([largest](KernelContext& node) {
      is_floating(node.input(0).element_type()) ? find_extremes<double>(node, largest)
                                                : find_extremes<Whole>(node, largest);
    });
  }
}

struct Accumulation {
  const char* name;
  int since;
  int neutral;
  double (*real)(double, double);
  Whole (*whole)(Whole, Whole);
  ElementMath::Binary symbolic;
};

constexpr Accumulation accumulations[] = {
    {"CumSum", 11, 0, plus, plus, &ElementMath::add},
    {"CumProd", 26, 1, times, times, &ElementMath::multiply},
};

template <class T, class Combine> std::vector<T> accumulated(const NodeContext& node, std::vector<T> items,
                                                             const Sizes& shape, int64_t axis, const T& neutral,
                                                             Combine combine) {
  const bool reverse = node.flag("reverse");
  const bool exclusive = node.flag("exclusive");
  change_lines(items, shape, node.axis(axis, shape.size()), [&](std::vector<T>& line) {
    T total = neutral;
    for (size_t step = 0; step < line.size(); ++step) {
      T& item = line[reverse ? line.size() - 1 - step : step];
      const T before = std::exchange(total, combine(total, item));
      item = exclusive ? before : total;
    }
  });
  return items;
}

void infer_accumulation(ShapeContext& node, const Accumulation& accumulation) {
  strict_flag(node, "exclusive", 0);
  strict_flag(node, "reverse", 0);
  keep_shape(node);
  if (node.input(1).has_rank()) node.require(eq(node.input(1).element_count(), 1), "axis must have one element");
  const std::optional<Sizes> axis = node.input(1).known_integers();
  if (!axis || axis->size() != 1) return;
  const size_t position = node.axis(axis->front(), node.input(0).rank());
  const std::optional<Sizes> sizes = followed_sizes(node);
  if (!sizes) return;
  const ElementMath math(node, node.input(0).element_type());
  const auto combine = [&](const Fraction& a, const Fraction& b) { return (math.*accumulation.symbolic)(a, b); };
  set_elements(node, accumulated(node, elements_of(node.input(0), *sizes), *sizes, position,
                                 Fraction{accumulation.neutral}, combine));
}

template <class T> void run_accumulation(KernelContext& node, T neutral, T (*combine)(T, T)) {
  const Tensor& input = node.input(0);
  store(node.output(0),
        accumulated(node, numbers_of<T>(input), input.shape(), node.input(1).item<int64_t>(), neutral, combine));
}

void hardmax_along(std::vector<double>& x, const Sizes& shape, size_t axis) {
  change_lines(x, shape, axis, [](std::vector<double>& line) {
    const auto peak = std::max_element(line.begin(), line.end());
    std::fill(line.begin(), line.end(), 0);
    *peak = 1;
  });
}

using Normalize = void (*)(std::vector<double>& x, const Sizes& shape, size_t axis);

/// Before this opset, the Softmax family takes all axes from `axis` on as one.
constexpr int single_axis_opset = 13;

size_t softmax_axis(const NodeContext& node, size_t rank) {
  constexpr int checked_axis_opset = 11;
  const int64_t axis = node.attribute<int64_t>("axis");
  return node.opset() < checked_axis_opset && axis == static_cast<int64_t>(rank) ? rank : node.axis(axis, rank);
}

void infer_softmax(ShapeContext& node) {
  keep_shape(node);
  softmax_axis(node, node.input(0).rank());
}

void run_softmax(KernelContext& node, Normalize normalize) {
  Sizes shape = node.input(0).shape();
  size_t axis = softmax_axis(node, shape.size());
  std::vector<double> numbers = numbers_of<double>(node.input(0));
  if (node.opset() < single_axis_opset && !numbers.empty()) {
    shape = {count_of(shape, 0, axis), count_of(shape, axis, shape.size())};
    axis = 1;
  }
  normalize(numbers, shape, axis);
  store(node.output(0), numbers);
}

void define_softmax(Registry& registry, std::string_view name, Normalize normalize) {
  for (const OpsetRange opsets : {OpsetRange{1, single_axis_opset - 1}, {single_axis_opset}}) {
    define(registry, name, opsets, 1, 1)
        .attribute("axis", opsets.first == single_axis_opset ? -1 : 1)
        .typed_like(0)
        .may_overwrite({0})
        .shape(infer_softmax)
        .kernel([normalize](KernelContext& node) { run_softmax(node, normalize); });
  }
}

void infer_log_cum_sum_exp(ShapeContext& node) {
  static_cast<void>(node.axis(node.attribute<int64_t>("axis"), node.input(0).rank()));
  keep_shape(node);
}

/// log(exp(a) + exp(b)), without overflow.
double log_of_summed_exps(double a, double b) {
  const double larger = greater(a, b);
  return std::isfinite(larger) ? larger + std::log1p(std::exp(std::min(a, b) - larger)) : larger;
}

void run_log_cum_sum_exp(KernelContext& node) {
  const Tensor& input = node.input(0);
  std::vector<double> numbers = numbers_of<double>(input);
  change_lines(numbers, input.shape(), node.axis(node.attribute<int64_t>("axis"), input.rank()),
               [](auto& line) { std::partial_sum(line.begin(), line.end(), line.begin(), log_of_summed_exps); });
  store(node.output(0), numbers);
}

}  // namespace

void register_along_axis(Registry& registry) {
  define_arg_extreme(registry, "ArgMax", true);
  define_arg_extreme(registry, "ArgMin", false);
  for (const Accumulation& accumulation : accumulations) {
    define(registry, accumulation.name, {accumulation.since}, 2, 2)
        .attribute("exclusive", 0)
        .attribute("reverse", 0)
        .typed_like(0)
        .passes_on({0})
        .axes_inputs({1})
        .shape([&accumulation](ShapeContext& node) { infer_accumulation(node, accumulation); })
        .kernel([&accumulation](KernelContext& node) {
          if (is_floating(node.input(0).element_type()))
            return run_accumulation<double>(node, accumulation.neutral, accumulation.real);
          run_accumulation<Whole>(node, accumulation.neutral, accumulation.whole);
        });
  }
  define(registry, "LogCumSumExp", {29}, 1, 1)
      .attribute("axis", 0)
      .typed_like(0)
      .shape(infer_log_cum_sum_exp)
      .kernel(run_log_cum_sum_exp);
  define_softmax(registry, "Softmax", softmax_along);
  define_softmax(registry, "LogSoftmax", log_softmax_along);
  define_softmax(registry, "Hardmax", hardmax_along);
}

}  // namespace onnxray::ops::math
