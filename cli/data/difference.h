#pragma once

#include <optional>

#include "onnxray/datum.h"

namespace onnxray::cli {

/// How `got` differs from `expected`, or nothing. A float may be off by `tolerance` times the largest finite magnitude
/// in its tensor, and by a few steps of a narrow type; all else must be equal.
std::optional<std::string> difference(const Datum& got, const Datum& expected, double tolerance);

}  // namespace onnxray::cli
