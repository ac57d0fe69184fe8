#pragma once

// Checks and steps that many of this domain's operators share. Each check passes if the input is omitted.

#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"
#include "onnxray/opkit/quantization.h"
#include "onnxray/plugin.h"

namespace onnxray::ops::microsoft {

/// Requires that an input has this shape. `name` is the input's.
void require_fit(ShapeContext& node, size_t input, const Shape& shape, std::string_view name);
/// Requires that an input has so many elements, in whatever shape.
void require_count(ShapeContext& node, size_t input, const Dim& count, std::string_view name);
/// Requires that the numbers known to occur in an input are rows of a table, unless the run is `idle`.
void require_rows(ShapeContext& node, size_t indices, const Dim& rows, const Condition& idle);
/// Fails unless an input is of one of these element types.
void require_type(const ShapeContext& node, size_t input, std::initializer_list<ElementType> types);
/// An integer attribute that counts something. Fails unless it is from 1 to 2^30.
int64_t count_attribute(const NodeContext& node, std::string_view name);

/// Adds an input to `values`, repeating it as often as it fits: a bias to each row.
void add_repeated(std::vector<double>& values, const KernelContext& node, size_t input);
/// Quantizes `values` into output 0 by the input `scale` and the zero point after it, but rounds only after adding
/// that, as some of ONNX Runtime's kernels do. With an odd zero point, halves then round the other way.
void quantize_rounding_last(KernelContext& node, std::vector<double> values, size_t scale);

/// The entries of a shape in another order: entry i is `shape[axes[i]]`.
template <class Size> std::vector<Size> permuted(const std::vector<Size>& shape, const std::vector<size_t>& axes) {
  std::vector<Size> result;
  result.reserve(axes.size());
  for (const size_t axis : axes) result.push_back(shape[axis]);
  return result;
}

}  // namespace onnxray::ops::microsoft
