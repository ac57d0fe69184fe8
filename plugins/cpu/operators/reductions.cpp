// Operators that boil an axis down: sums, extremes and TopK.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cpu/operators/loops.h"
#include "cpu/operators/operators.h"

namespace onnxray::cpu {
namespace {

/// Reduces [length, inner] to [inner].
using Reducer = std::function<void(const ThreadPool&, const std::byte* x, int64_t length, int64_t inner, std::byte* y)>;

/// Over axes that are neighbours.
StepFunction make_reduction(StepBuilder& node, Reducer reduce) {
  if (node.has_input(1) && !node.is_constant(1)) return {};
  std::vector<size_t> axes =
      node.axes(node.has_input(1) ? node.constant<int64_t>(1) : node.attribute<Sizes>("axes", {}), node.rank(0));
  if (axes.empty() && node.attribute<int64_t>("noop_with_empty_axes", 0) == 0) {
    axes.resize(node.rank(0));
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::ranges::sort(axes);
  if (axes.empty() || axes.back() - axes.front() + 1 != axes.size()) return {};
  if (node.has_input(1)) static_cast<void>(node.take(1));  // so that an empty list does not count as empty data
  return [reduce = std::move(reduce), first = axes.front(), last = axes.back(),
          width = bit_width(node.type(0)) / 8](const Call& call) {
    const Slot& x = call.input(0);
    const int64_t length = x.count(first, last + 1);
    const int64_t inner = x.count(last + 1);
    const bool shares_lines = x.count(0, first) > 1;
    const ThreadPool within = shares_lines ? call.pool.alone() : call.pool;
    call.pool.split(x.count(0, first), length * inner, [&](int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line)
        reduce(within, x.data + line * length * inner * width, length, inner,
               call.output().data + line * inner * width);
    });
  };
}

/// By an operation whose order does not matter. Short rows are joined, so that the loops have enough to do.
StepFunction make_fold(StepBuilder& node, Operation operation) {
  const std::optional<Number> type = number_of(node.type(0));
  const ElementLoop loop = type ? node.resources().pool.kernels().loop_for(operation, *type) : nullptr;
  if (loop == nullptr) return {};
  return make_reduction(node, [loop, width = bit_width(node.type(0)) / 8](const ThreadPool&, const std::byte* x,
                                                                          int64_t length, int64_t inner, std::byte* y) {
    alignas(64) std::array<std::byte, 2048> joined;
    const int64_t bytes = inner * width;
    int64_t rows = std::clamp<int64_t>(std::ssize(joined) / bytes, 1, length);
    std::byte* results = rows == 1 ? y : joined.data();
    std::memcpy(results, x, rows * bytes);
    for (int64_t row = rows; row < length; row += rows)
      loop(results, x + row * bytes, nullptr, results, std::min(rows, length - row) * inner);
    for (; rows > 1; rows -= rows / 2)
      loop(results, results + (rows - rows / 2) * bytes, nullptr, results, rows / 2 * inner);
    if (results != y) std::memcpy(y, results, bytes);
  });
}

StepFunction make_sum(StepBuilder& node, bool averages) {
  if (node.type(0) != ElementType::Float)
    return averages || !is_integer(node.type(0)) ? StepFunction() : make_fold(node, Operation::Add);
  return make_reduction(
      node, [averages](const ThreadPool& pool, const std::byte* x, int64_t length, int64_t inner, std::byte* y) {
        sum_rows(pool, reinterpret_cast<const float*>(x), length, inner, averages ? static_cast<float>(length) : 1,
                 reinterpret_cast<float*>(y));
      });
}

/// Floats are ordered as these are, with NaN last and both zeros alike.
int32_t order_key(float x) {
  const auto magnitude = std::bit_cast<int32_t>(std::abs(x));
  return std::isnan(x) ? INT32_MAX : x < 0 ? -magnitude : magnitude;
}

/// Keeps the best so far in a heap, which most elements need not touch. Of equal ones the first is better.
void find_top(const float* x, int64_t stride, int64_t length, bool largest,
              std::span<std::pair<int32_t, int64_t>> best) {
  const auto entry = [&](int64_t i) { return std::pair(order_key(x[i * stride]) ^ (largest ? -1 : 0), i); };
  for (int64_t i = 0; i < std::ssize(best); ++i) best[i] = entry(i);
  std::ranges::make_heap(best);
  float worst = x[best[0].second * stride];
  for (int64_t i = std::ssize(best); i < length; ++i) {
    if ((largest ? x[i * stride] <= worst : x[i * stride] >= worst) || entry(i) > best[0]) continue;
    std::ranges::pop_heap(best);
    best.back() = entry(i);
    std::ranges::push_heap(best);
    worst = x[best[0].second * stride];
  }
  std::ranges::sort_heap(best);
}

StepFunction make_top(StepBuilder& node) {
  if (node.type(0) != ElementType::Float || !node.has_output(0)) return {};
  return [axis = node.axis(node.attribute<int64_t>("axis"), node.rank(0)),
          largest = node.attribute<int64_t>("largest", 1) != 0](const Call& call) {
    const Slot& x = call.input(0);
    const int64_t length = x.shape[axis];
    const int64_t inner = x.count(axis + 1);
    call.pool.split(x.size / length, 2 * length, [&](int64_t begin, int64_t end) {
      std::vector<std::pair<int32_t, int64_t>> best(call.output().shape[axis]);
      for (int64_t line = begin; line < end; ++line) {
        const float* from = x.as() + line / inner * length * inner + line % inner;
        find_top(from, inner, length, largest, best);
        for (int64_t at = line / inner * std::ssize(best) * inner + line % inner; const auto& [key, index] : best) {
          call.output().as()[at] = from[index * inner];
          if (is_given(call.output(1))) call.output(1).as<int64_t>()[at] = index;
          at += inner;
        }
      }
    });
  };
}

}  // namespace

void add_reductions(StepMakers& table) {
  table["ai.onnx:ReduceMean"] = [](StepBuilder& node) { return make_sum(node, true); };
  table["ai.onnx:ReduceSum"] = [](StepBuilder& node) { return make_sum(node, false); };
  table["ai.onnx:ReduceMax"] = [](StepBuilder& node) { return make_fold(node, Operation::Max); };
  table["ai.onnx:ReduceMin"] = [](StepBuilder& node) { return make_fold(node, Operation::Min); };
  table["ai.onnx:TopK"] = make_top;
}

}  // namespace onnxray::cpu
