#pragma once

#include "onnxray/registry.h"

namespace onnxray::layers {

/// The nodes that work on data which has met a matrix of weights, or all that work on data if there is no such matrix.
/// Each follows what it reads, the longest path first, so that like parts of a graph have a like order.
struct Trunk {
  static constexpr size_t absent = static_cast<size_t>(-1);

  struct Step {
    const Node* node;
    /// A hash of the operator, the attributes, and the kind of each input.
    uint64_t kind;
    /// The most steps on a path that ends here.
    size_t depth;
    bool has_matrix;
    /// For each value that it reads, the position of the step that gives it, or `absent`.
    std::vector<size_t> sources;
  };

  Trunk(const Registry& registry, const Model& model);

  std::vector<Step> steps;
  NodeMap<size_t> positions;
  bool has_matrices = false;
};

}  // namespace onnxray::layers
