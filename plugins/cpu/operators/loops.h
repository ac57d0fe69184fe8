#pragma once

#include <array>

#include "cpu/runtime/step.h"

namespace onnxray::cpu {

/// In the order of Number.
inline constexpr std::array number_types = {ElementType::Float, ElementType::Double,  ElementType::Int64,
                                            ElementType::Int32, ElementType::Int8,    ElementType::UInt8,
                                            ElementType::Bool,  ElementType::Float16, ElementType::BFloat16};
/// Nothing for a type that has no loops.
std::optional<Number> number_of(ElementType type);

/// Nested loops over a dense result, with a stride in each of some operands. Loops that can be one are merged.
template <size_t Operands> class LoopsOver {
 public:
  /// A position in each operand, in elements.
  using Offsets = std::array<int64_t, Operands>;
  using Shapes = std::array<std::span<const int64_t>, Operands>;
  struct Loop {
    int64_t count = 1;
    Offsets strides = {};
  };

  LoopsOver() = default;
  /// Those of operands that broadcast to `shape`.
  LoopsOver(std::span<const int64_t> shape, const Shapes& operands) {
    Offsets dense;
    dense.fill(1);
    for (size_t back = 1; back <= shape.size(); ++back) {
      Offsets strides = {};
      for (size_t index = 0; const std::span<const int64_t> own : operands) {
        const int64_t extent = back <= own.size() ? own[own.size() - back] : 1;
        strides[index] = extent == 1 ? 0 : dense[index];
        dense[index++] *= extent;
      }
      wrap(shape[shape.size() - back], strides);
    }
  }

  /// Adds a loop around those that there are.
  void wrap(int64_t count, const Offsets& strides) {
    bool continues = end_ > 0;
    for (size_t i = 0; i < Operands && continues; ++i)
      continues = strides[i] == loops_[end_ - 1].strides[i] * loops_[end_ - 1].count;
    if (continues) {
      loops_[end_ - 1].count *= count;
    } else if (count != 1) {
      loops_[end_++] = {count, strides};
    }
  }
  /// Takes away the innermost loop; one of a single round if there is none.
  Loop peel() { return first_ < end_ ? loops_[first_++] : Loop(); }
  /// Of all loops together.
  [[nodiscard]] int64_t rounds() const {
    int64_t product = 1;
    for (int64_t level = first_; level < end_; ++level) product *= loops_[level].count;
    return product;
  }

  /// Calls `body(round, offsets)` for the rounds from `begin` up to `end`.
  template <class Body> void walk(int64_t begin, int64_t end, const Body& body) const {
    std::array<int64_t, most_axes> index = {};
    Offsets at = {};
    for (int64_t rest = begin, level = first_; rest > 0; rest /= loops_[level++].count) {
      index[level] = rest % loops_[level].count;
      advance(at, level, index[level]);
    }
    for (int64_t round = begin; round < end; ++round) {
      body(round, at);
      for (int64_t level = first_; level < end_; ++level) {
        advance(at, level, 1);
        if (++index[level] < loops_[level].count) break;
        advance(at, level, -std::exchange(index[level], 0));
      }
    }
  }

 private:
  void advance(Offsets& at, int64_t level, int64_t rounds) const {
    for (size_t operand = 0; operand < at.size(); ++operand) at[operand] += rounds * loops_[level].strides[operand];
  }

  std::array<Loop, most_axes> loops_;  ///< from the innermost on
  int64_t first_ = 0;
  int64_t end_ = 0;
};

using Loops = LoopsOver<2>;
using Offsets = Loops::Offsets;

/// Calls `body(round, offsets, first, count)` so that all `inner` items of all rounds are covered. Few long rounds are
/// cut, so that the threads have equal shares.
template <class Body>
void share_loops(const ThreadPool& pool, const Loops& loops, int64_t inner, int64_t item_cost, const Body& body) {
  pool.split(loops.rounds() * inner, item_cost, [&](int64_t begin, int64_t end) {
    loops.walk(begin == 0 ? 0 : begin / inner, blocks_of(end, inner), [&](int64_t round, const Offsets& at) {
      const int64_t first = std::max<int64_t>(begin - round * inner, 0);
      body(round, at, first, std::min(end - round * inner, inner) - first);
    });
  });
}

/// Fills the dense `target` with the elements of `width` bytes that the loops' first operand has in `source`.
void copy_strided(const ThreadPool& pool, Loops loops, int64_t width, const std::byte* source, std::byte* target);

/// `y = a + b` and the like, on dense floats.
inline void combine(const Kernels& kernels, Operation operation, const float* a, const float* b, float* y,
                    int64_t count) {
  kernels.loop_for(operation, Number::Float)(a, b, nullptr, y, count);
}

/// Sets `y` to the sum of some dense rows, divided by `divisor`. Many are summed in blocks, to keep the error small.
void sum_rows(const ThreadPool& pool, const float* x, int64_t rows, int64_t columns, float divisor, float* y);

/// Copies rows of `bytes`, whose strides count bytes too.
void copy_rows(const std::byte* source, int64_t source_stride, std::byte* target, int64_t target_stride, int64_t rows,
               int64_t bytes);

}  // namespace onnxray::cpu
