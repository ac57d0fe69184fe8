#pragma once

#include "trials/random_inputs.h"

namespace onnxray::tools {

struct TrialSettings {
  /// Data that every run gets.
  Inputs given;
  uint64_t seed;
  /// How many runs at ordinary sizes are wanted.
  size_t runs;
  /// Sizes lie in these, beside what was stated.
  DimRanges ranges = {};
};

/// Calls `attempt`, which returns whether the model accepted the inputs, for each of the runs that TrialOptions
/// describes. Returns how many ordinary ones there were.
size_t run_trials(const Graph& graph, const Shapes& shapes, const TrialSettings& settings,
                  const std::function<bool(const Inputs&)>& attempt);

/// For when no attempt succeeded. `first` is the first refusal.
Error refusal_of_all_trials(const std::optional<Error>& first);

}  // namespace onnxray::tools
