#pragma once

// Between types and data that exists.

#include "onnxray/datum.h"
#include "onnxray/type.h"

namespace onnxray::execution {

/// The extents of a tensor type whose element type is known and whose dimensions are all numbers.
ONNXRAY_API std::optional<Sizes> extents_of(const Type& type);
ONNXRAY_API Type type_of(const Tensor& tensor);
/// `float[2, 3]`, `a sequence of 3`, `a map of 2` or `nothing`.
ONNXRAY_API std::string describe(const Datum& datum);
/// Whether `datum` has the kind, element type, rank and fixed extents of `type`, as far as those are known.
ONNXRAY_API bool fits(const Datum& datum, const Type& type);

}  // namespace onnxray::execution
