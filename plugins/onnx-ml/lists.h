#pragma once

// Attributes that list numbers or strings. Many come under several names, one for each type.

#include <initializer_list>

#include "onnxray/node_context.h"

namespace onnxray::ops::ml {

using Names = std::initializer_list<std::string_view>;

/// A list attribute without a copy; empty if the node has none.
template <class T> const std::vector<T>& list(const NodeContext& node, std::string_view name) {
  static const std::vector<T> none;
  return node.has_attribute(name) ? node.attribute<std::vector<T>>(name) : none;
}

/// The first of these lists or tensors that the node has and that is not empty, as a vector that is valid as long
/// as the node is. Without one, an empty vector of floats.
Tensor optional_list(const NodeContext& node, Names names);
/// The same, but fails if there is none.
Tensor required_list(const NodeContext& node, Names names);
/// Fails unless a list has `needed` entries.
void require_length(const NodeContext& node, std::string_view name, size_t length, size_t needed);

/// For each element of `wanted`, the position of the last equal one in `keys`, or -1. NaN equals NaN.
/// Fails unless both hold strings or both hold numbers. Against integer keys, floats are truncated.
Sizes positions_in(const NodeContext& node, const Tensor& keys, const Tensor& wanted);
/// Sets element i of `target` to `values[positions[i]]`, or to the only element of `fallback` where that is -1.
void look_up(const Tensor& values, const Sizes& positions, const Tensor& fallback, Tensor target);

}  // namespace onnxray::ops::ml
