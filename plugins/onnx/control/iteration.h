#pragma once

// What the rules of Loop and Scan share: values that are carried around a body, and values that are stacked.

#include "onnxray/shape_context.h"

namespace onnxray::ops::control {

/// What becomes of the first carried value, which in a Loop is the condition.
enum class ConditionUse {
  Carried,  ///< like any other
  Obeyed,   ///< it is true whenever the body runs, but its rank may change
  Unread,   ///< it stays as it is
};

/// What a Loop has and a Scan lacks.
struct Counting {
  /// The body's input 0, which counts the iterations from 0.
  Dim number = Dim::unknown();
  ConditionUse condition = ConditionUse::Carried;
};

/// A body whose inputs from `first_input` on are its outputs from 0 on of the iteration before.
///
/// What is known of them starts as what is known for the first iteration, and is weakened until the body keeps it.
class Iteration {
 public:
  /// `entry.inputs` are those of the first iteration.
  Iteration(ShapeContext& node, const Graph& body, SubgraphEntry entry, size_t first_input, size_t carried,
            Counting counting = {});

  /// Follows the carried values through each of a few `trips`, if their sizes change in no regular way.
  void unroll(const Dim& trips);

  /// Whether an iteration can succeed.
  [[nodiscard]] bool can_run() const { return exit_.facts != nullptr; }
  [[nodiscard]] const SubgraphExit& exit() const { return exit_; }
  /// A carried value after `trips` iterations.
  [[nodiscard]] Inferred final_value(size_t index, const Dim& trips) const;
  /// The type of output `index` of the body, stacked along a new `axis` over `trips` iterations.
  /// `part_size` gives the size of a part's axis from the one that it has in each iteration; or unknown.
  using PartSize = std::function<Dim(size_t axis, const Dim& size)>;
  [[nodiscard]] Type stacked_type(size_t index, const Dim& trips, int64_t axis, const PartSize& part_size) const;

 private:
  /// Returns whether what is known of the value had to be weakened.
  bool widen(Inferred& input, const Inferred& output);
  /// Supposes that a carried integer changes in every iteration as it did in the first. Returns whether it is one.
  bool guess_counter(size_t index, Inferred& input);
  /// Whether the body bears that guess out.
  [[nodiscard]] bool keeps_counting(size_t index, const Inferred& input) const;

  ShapeContext& node_;
  const Graph& body_;
  SubgraphEntry entry_;
  size_t first_input_;
  Counting counting_;
  /// What each iteration adds to a carried integer; unknown for other values.
  std::vector<Dim> steps_;
  /// The carried values at the end, if `unroll` found them.
  std::vector<Inferred> unrolled_;
  std::vector<Inferred> initial_;
  std::vector<Inferred> invariant_;
  /// Each stands for one size of one carried value, whatever that is in an iteration.
  std::vector<Dim> varying_;
  SubgraphExit exit_;
};

/// The only element of an integer or bool tensor, or unknown.
Dim only_integer(const Inferred& value);

}  // namespace onnxray::ops::control
