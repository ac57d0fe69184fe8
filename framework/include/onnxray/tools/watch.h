#pragma once

// Looks at the values inside a run. Each function opens the sessions that it needs, on clones of the model.

#include "onnxray/session.h"

namespace onnxray::tools {

/// What the real and integer tensors of a datum hold.
struct ONNXRAY_API Statistics {
  int64_t finite = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  /// Of the finite elements.
  double lowest = 0;
  double highest = 0;
  double mean = 0;

  explicit Statistics(const Datum& datum);
  /// `from -1.5 to 2, mean 0.25, 3 NaNs`; empty if there are no numbers.
  [[nodiscard]] std::string to_string() const;
};

/// The values of these names. Those of the main graph come from the backend in `options`, which computes only what they
/// need. Others come from the reference kernels: as a sequence if they are computed several times, and None if never.
/// Throws Error, with the nearest name, for an unknown one.
ONNXRAY_API Outputs show_values(const Registry& registry, const Model& model, const Inputs& inputs,
                                const std::vector<std::string>& names, SessionOptions options = {});

enum class Unwanted { Nan, NanOrInfinity };

/// The first input, or node at any depth, that gives such a number. The run ends there.
/// The reference kernels run first, node by node. If they meet none, the backend in `options` is watched too.
ONNXRAY_API std::optional<Diagnostic> first_non_finite(const Registry& registry, const Model& model,
                                                       const Inputs& inputs,
                                                       Unwanted unwanted = Unwanted::NanOrInfinity,
                                                       const SessionOptions& options = {});

}  // namespace onnxray::tools
