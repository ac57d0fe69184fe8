#pragma once

// The made-up inputs on which `verify` and `prepare --verify` try a model.

#include "data/random_inputs.h"

namespace onnxray::cli {

struct TrialSettings {
  /// Data that every run gets.
  Inputs given;
  uint64_t seed;
  /// How many runs at ordinary sizes are wanted.
  size_t runs;
  /// Sizes lie in these, beside what was stated.
  DimRanges ranges = {};
};

/// Calls `attempt`, which returns whether the model accepted the inputs: first at ordinary sizes, and then where wrong
/// claims lurk, with a size of 0 or 1, two sizes for one name, and each branch. Returns how many ordinary runs there
/// were.
size_t run_trials(const Graph& graph, const Shapes& shapes, const TrialSettings& settings,
                  const std::function<bool(const Inputs&)>& attempt);

}  // namespace onnxray::cli
