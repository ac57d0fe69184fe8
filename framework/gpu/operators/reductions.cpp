// The Reduce family, and the global pools.

#include <algorithm>

#include "onnxray/opkit/pooling.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

struct NamedFold {
  std::string_view name;
  Fold of_floats;
  std::optional<Fold> of_integers = {};
};

constexpr float no_limit = std::numeric_limits<float>::infinity();

constexpr NamedFold named_folds[] = {
    {"ReduceL1", {0, "a + b", "fabs(x)"}, Fold{0, "plus(a, b)", "magnitude(x)"}},
    {"ReduceL2", {0, "a + b", "x * x", "sqrt(x)"}},
    {"ReduceLogSum", {0, "a + b", "x", "log(x)"}},
    {"ReduceLogSumExp", {-no_limit, "choose(a == b, a + 0.69314718f, choose(a > b, a, b) + log1p(exp(-fabs(a - b))))"}},
    {"ReduceMax", {-no_limit, "choose(b > a || is_nan(b), b, a)"}, Fold{-no_limit, "larger(a, b)"}},
    {"ReduceMean", {0, "a + b", "x", "x / length"}, Fold{0, "plus(a, b)", "x", "divided(x, length)"}},
    {"ReduceMin", {no_limit, "choose(b < a || is_nan(b), b, a)"}, Fold{no_limit, "smaller(a, b)"}},
    {"ReduceProd", {1, "a * b"}, Fold{1, "times(a, b)"}},
    {"ReduceSum", {0, "a + b"}, Fold{0, "plus(a, b)"}},
    {"ReduceSumSquare", {0, "a + b", "x * x"}, Fold{0, "plus(a, b)", "times(x, x)"}},
};

void record_reduction(Recorder& step) {
  Operand x = step.input(0);
  const Sizes axes = step.integers(1, "axes");
  std::vector<bool> reduced(x.rank(), axes.empty() && step.attribute<int64_t>("noop_with_empty_axes", 0) == 0);
  for (const int64_t axis : axes) reduced[step.axis(axis, x.rank())] = true;

  size_t first = std::ranges::find(reduced, true) - reduced.begin();
  size_t end = first;
  while (end < x.rank() && reduced[end]) ++end;
  if (std::find(reduced.begin() + end, reduced.end(), true) != reduced.end()) {
    x = step.permuted(x, chosen_last(reduced));
    first = std::ranges::count(reduced, false);
    end = x.rank();
  }
  step.fold(x, lines_over(x.shape, first, end), fold_of(step.definition().name, x.type), step.output(0));
}

ops::AxisSplit planes_of(const Recorder& step) { return lines_over(step.input(0).shape, 2, step.input(0).rank()); }

void record_global_lp_pool(Recorder& step) {
  const Fold fold{0, "a + b", "pow(fabs(x), $V(p))", "pow(x, $V(1.0f / p))",
                  static_cast<float>(ops::pooling_power(step))};
  step.fold(step.input(0), planes_of(step), fold, step.output(0));
}

}  // namespace

Fold fold_of(std::string_view name, ElementType type) {
  const NamedFold& named = *std::ranges::find(named_folds, name, &NamedFold::name);
  return is_floating(type) ? named.of_floats : named.of_integers.value();
}

void pool_globally(Recorder& step, const ops::AxisSplit& lines, bool is_maximum) {
  const Operand y = step.output(0);
  if (is_maximum && lines.length == 0) return step.fill(y, step.scalar(y.type, lowest_of(y.type)));
  step.fold(step.input(0), lines,
            is_maximum ? Fold{std::numeric_limits<float>::quiet_NaN(), "choose(b > a || is_nan(a), b, a)"}
                       : fold_of("ReduceMean", y.type),
            y);
}

std::vector<size_t> chosen_last(const std::vector<bool>& chosen) {
  std::vector<size_t> order;
  for (const bool wanted : {false, true}) {
    for (size_t axis = 0; axis < chosen.size(); ++axis) {
      if (chosen[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

void add_reductions(Implementations& table) {
  for (const NamedFold& named : named_folds) {
    table.add("", named.name,
              {.record = record_reduction,
               .types = named.of_integers ? Types::Computable : Types::Floats,
               .host_inputs = {1}});
  }
  table.add("", "GlobalAveragePool", {.record = [](Recorder& step) { pool_globally(step, planes_of(step), false); }});
  table.add("", "GlobalMaxPool", {.record = [](Recorder& step) { pool_globally(step, planes_of(step), true); }});
  table.add("", "GlobalLpPool", {.record = record_global_lp_pool});
}

}  // namespace onnxray::gpu
