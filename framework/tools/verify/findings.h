#pragma once

#include <algorithm>

#include "onnxray/tools/verify.h"

namespace onnxray::tools {

/// The claims that were held against a run, and those that proved false.
struct Findings : ClaimCounts {
  std::vector<Diagnostic> faults;

  /// One fault is kept for each place, since a false claim shows in every run.
  void add(Diagnostic fault) {
    constexpr size_t most_kept = 200;
    const auto is_same_place = [&](const Diagnostic& other) { return other.place == fault.place; };
    if (faults.size() < most_kept && std::none_of(faults.begin(), faults.end(), is_same_place)) {
      faults.push_back(std::move(fault));
    }
  }
};

/// Ends a run that cannot go on, as it would read poisoned memory.
class FalseClaim : public Error {
 public:
  using Error::Error;
};

}  // namespace onnxray::tools
