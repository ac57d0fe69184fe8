#pragma once

// Reads the symbolic elements of a node's inputs, and sets those of its output.

#include "onnx/math/element_math.h"

namespace onnxray::ops::math {

/// The extents of `shape`, if they are numbers and such a tensor may have symbolic elements.
std::optional<Sizes> small_sizes(const Shape& shape);
/// The extents of output 0, if its elements are worth following: it is small, and an input has symbolic elements.
std::optional<Sizes> followed_sizes(ShapeContext& node);

/// The elements of a small input broadcast to `sizes`; unknown where nothing is known.
std::vector<Fraction> elements_of(const Operand& input, const Sizes& sizes);
/// Sets the elements of output 0, unless all are unknown.
void set_elements(ShapeContext& node, std::vector<Fraction> elements);

/// Applies `rule` to each element of input 0, and to the integers that occur in it. Output 0 has its type and shape.
void follow_elements(ShapeContext& node, ElementMath::Unary rule);
/// Folds the elements of all inputs by `rule`, with broadcasting.
void follow_elements(ShapeContext& node, ElementMath::Binary rule);
/// Applies `rule` to the integers that occur in one of two inputs, if the other has a single element,
/// or to those of both, if each element of one meets each of the other.
void follow_occurring(ShapeContext& node, ElementMath::Binary rule);

}  // namespace onnxray::ops::math
