#pragma once

#include "onnxray/condition.h"

namespace onnxray::tools {

/// A dimension that needs a size.
struct FreeSize {
  std::string name;
  Interval range;
  int64_t preferred;
};

constexpr int64_t usual_search_steps = 1'000'000;

/// `fixed`, and for each of `free` a size near the preferred one, such that no condition is false.
/// Nothing if a search of so many `steps` finds none.
std::optional<Bindings> find_sizes(const std::vector<FreeSize>& free, const std::vector<Condition>& conditions,
                                   Bindings fixed, int64_t steps = usual_search_steps);

}  // namespace onnxray::tools
