// The Reduce family, and the global pools.

#include <algorithm>

#include "onnxray/opkit/pooling.h"
#include "operators/lines.h"
#include "operators/operators.h"

namespace onnxray::opencl {
namespace {

struct NamedFold {
  std::string_view name;
  Fold of_floats;
  std::optional<Fold> of_integers = {};
};

// Unsigned arithmetic wraps where signed arithmetic may do anything.
constexpr std::string_view wrapping_sum = "(ulong)a + (ulong)b";

constexpr NamedFold named_folds[] = {
    {"ReduceL1", {"0", "a + b", "fabs(x)"}, Fold{"0", wrapping_sum, "abs(x)"}},
    {"ReduceL2", {"0", "a + b", "x * x", "sqrt(x)"}},
    {"ReduceLogSum", {"0", "a + b", "x", "log(x)"}},
    {"ReduceLogSumExp", {"-INFINITY", "a == b ? a + M_LN2_F : fmax(a, b) + log1p(exp(-fabs(a - b)))"}},
    {"ReduceMax", {"-INFINITY", "b > a || b != b ? b : a"}, Fold{"X_LOWEST", "max(a, b)"}},
    {"ReduceMean", {"0", "a + b", "x", "x / length"}, Fold{"0", wrapping_sum, "x", "x / length"}},
    {"ReduceMin", {"INFINITY", "b < a || b != b ? b : a"}, Fold{"X_HIGHEST", "min(a, b)"}},
    {"ReduceProd", {"1", "a * b"}, Fold{"1", "(ulong)a * (ulong)b"}},
    {"ReduceSum", {"0", "a + b"}, Fold{"0", wrapping_sum}},
    {"ReduceSumSquare", {"0", "a + b", "x * x"}, Fold{"0", wrapping_sum, "(ulong)x * (ulong)x"}},
};

void record_reduction(StepRecorder& step) {
  Operand x = step.input(0);
  const Sizes axes = integers_of(step, 1, "axes");
  std::vector<bool> reduced(x.rank(), axes.empty() && step.attribute<int64_t>("noop_with_empty_axes", 0) == 0);
  for (const int64_t axis : axes) reduced[step.axis(axis, x.rank())] = true;

  size_t first = std::ranges::find(reduced, true) - reduced.begin();
  size_t end = first;
  while (end < x.rank() && reduced[end]) ++end;
  if (std::find(reduced.begin() + end, reduced.end(), true) != reduced.end()) {
    x = permuted(step, x, chosen_last(reduced));
    first = std::ranges::count(reduced, false);
    end = x.rank();
  }
  fold_lines(step, x, lines_over(x.shape, first, end), fold_of(step.definition().name, x.type), step.output(0));
}

ops::AxisSplit planes_of(const StepRecorder& step) { return lines_over(step.input(0).shape, 2, step.input(0).rank()); }

void record_global_lp_pool(StepRecorder& step) {
  const Fold fold{"0", "a + b", "pow(fabs(x), (Chunk)p)", "pow(x, (Chunk)(1 / p))",
                  static_cast<float>(ops::pooling_power(step))};
  fold_lines(step, step.input(0), planes_of(step), fold, step.output(0));
}

}  // namespace

Fold fold_of(std::string_view name, ElementType type) {
  const NamedFold& named = *std::ranges::find(named_folds, name, &NamedFold::name);
  return is_floating(type) ? named.of_floats : named.of_integers.value();
}

void pool_globally(StepRecorder& step, const ops::AxisSplit& lines, bool is_maximum) {
  const Operand y = step.output(0);
  if (is_maximum && lines.length == 0) return fill_with(step, y, scalar_of(step, y.type, lowest_of(y.type)));
  fold_lines(step, step.input(0), lines,
             is_maximum ? Fold{"NAN", "b > a || a != a ? b : a"} : fold_of("ReduceMean", y.type), y);
}

void add_reductions(Implementations& table) {
  for (const NamedFold& named : named_folds) {
    table.add("", named.name,
              {.record = record_reduction,
               .types = named.of_integers ? Types::Computable : Types::Floats,
               .host_inputs = {1}});
  }
  table.add("", "GlobalAveragePool",
            {.record = [](StepRecorder& step) { pool_globally(step, planes_of(step), false); }});
  table.add("", "GlobalMaxPool", {.record = [](StepRecorder& step) { pool_globally(step, planes_of(step), true); }});
  table.add("", "GlobalLpPool", {.record = record_global_lp_pool});
}

}  // namespace onnxray::opencl
