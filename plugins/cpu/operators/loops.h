#pragma once

#include <array>

#include "cpu/runtime/step.h"

namespace onnxray::cpu {

/// A position in each of up to three operands, in elements.
using Offsets = std::array<int64_t, 3>;

/// Nested loops over a dense result, with a stride in each operand. Loops that can be one are merged.
class Loops {
 public:
  struct Loop {
    int64_t count = 1;
    Offsets strides = {};
  };

  Loops() = default;
  /// Those of operands that broadcast to `shape`.
  Loops(std::span<const int64_t> shape, std::initializer_list<std::span<const int64_t>> operands);

  /// Adds a loop around those that there are.
  void wrap(int64_t count, const Offsets& strides);
  /// Takes away the innermost loop; one of a single round if there is none.
  Loop peel() { return first_ < end_ ? loops_[first_++] : Loop(); }
  /// Of all loops together.
  [[nodiscard]] int64_t rounds() const;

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

/// Sets `y` to the sum of some dense rows, divided by `divisor`. Many are summed in blocks, to keep the error small.
void sum_rows(const Kernels& kernels, const float* x, int64_t rows, int64_t columns, float divisor, float* y);

/// Copies rows of `bytes`, whose strides count bytes too.
void copy_rows(const std::byte* source, int64_t source_stride, std::byte* target, int64_t target_stride, int64_t rows,
               int64_t bytes);

}  // namespace onnxray::cpu
