#pragma once

// What the shape rules of this folder share.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "onnxray/opkit/operands.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::tensors {

/// `min` and `max`, resolved where the facts decide.
Dim least(const ShapeContext& node, const Dim& a, const Dim& b);
Dim greatest(const ShapeContext& node, const Dim& a, const Dim& b);

Shape as_dims(const Sizes& sizes);
Shape unknown_sizes(ShapeContext& node, size_t rank, const std::string& reason);
/// 0, 1, ..., count - 1
std::vector<size_t> first_axes(size_t count);

/// The number of elements, if it is known and small enough for a list with an entry or two per axis.
std::optional<size_t> list_length(const Operand& list);
/// The elements of an integer tensor, or those of a floating-point one, truncated.
std::vector<Dim> whole_numbers(ShapeContext& node, const Operand& numbers);
/// Fails unless the input is int32 or int64.
void require_index_type(const ShapeContext& node, size_t input);

/// Says that output 0 holds every element of input 0, unless it is empty.
void keeps_all_elements(ShapeContext& node);
/// Requires that the integers which are known to be in `indices` address an axis of `size`, from either end.
void require_indices_within(ShapeContext& node, const Operand& indices, const Dim& size);
/// What GatherElements and ScatterElements demand of their data and indices. Returns the indices' shape.
const Shape& require_element_indices(ShapeContext& node);
/// The shape of what GatherND reads, and ScatterND writes, for the data and indices in inputs 0 and 1.
Shape addressed_shape(ShapeContext& node, int64_t batch_axes);

}  // namespace onnxray::ops::tensors
