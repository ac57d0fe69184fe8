#pragma once

#include "onnxray/facts.h"

namespace onnxray::algebra {

/// An expression that is `yes` where `condition` holds and otherwise `no`, for all sizes that meet `facts`.
/// Each of the two needs to be defined only where it is chosen.
Dim choose(const Facts& facts, const Condition& condition, const Dim& yes, const Dim& no);

/// Holds exactly where `comparison` does not.
Condition negation(const Comparison& comparison);

}  // namespace onnxray::algebra
