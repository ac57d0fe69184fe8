#pragma once

// Where the freed sizes lie in a tensor, and where a change of shape takes them.

#include "onnxray/graph.h"

namespace onnxray::free_sizes {

/// A size that is to vary, as a factor of one axis of a tensor. `[batch*16, 8]` has one on axis 0.
struct Factor {
  Dim size;        ///< in the freed model
  int64_t frozen;  ///< in the model as it is
  /// A tensor of which it is a whole axis, so that a run can read it there.
  const Value* witness;
  size_t witness_axis;

  size_t axis;
  /// The product of the frozen factors that come before it on its axis.
  int64_t outer = 1;
  /// The node that could as well have put it elsewhere. Such a place is only tried out: nothing may rest on it.
  const Node* doubt = nullptr;
};

/// In row-major order.
using Layout = std::vector<Factor>;

Layout on_axis(const Layout& layout, size_t axis);
/// Whether the factor is all of its axis.
bool is_whole_axis(const Factor& factor, const Layout& layout, const Sizes& frozen);
/// Whether the expression has one of the symbols of `size`.
bool mentions(const Dim& expression, const Dim& size);
/// The shape in the freed model.
Shape freed_shape(Shape frozen, const Layout& layout);

/// A node that keeps the order of the elements.
struct Regrouping {
  const Node* node;
  Sizes from;
  Sizes to;
  /// What the model itself says of each axis of `to`: an expression of the freed sizes, -1, or nothing of use.
  Shape stated;
  /// False if an optimizer may have put the node in the place of one that treats an axis of size 1 otherwise.
  bool is_literal = false;
};

/// The layout of the node's output. Throws Error if it cuts a factor apart.
Layout regroup(const Layout& layout, const Regrouping& regrouping);

}  // namespace onnxray::free_sizes
