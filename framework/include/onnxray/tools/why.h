#pragma once

// How a value got its shape, and where knowledge of it was lost.

#include "onnxray/results/shapes.h"

namespace onnxray::tools {

/// One step of how a shape came about.
struct Link {
  const Value* value;
  /// Whether the step is about the sizes that the value holds, as opposed to its shape.
  bool about_elements = false;
  /// For a run of nodes that change nothing: the value before it, and the nodes, last first.
  const Value* same_as = nullptr;
  std::vector<const Node*> run = {};
};

/// Something that is unknown about a shape.
struct Gap {
  std::string what;   ///< `the rank`, or a made-up size
  std::string place;  ///< where it first became unknown
  std::string reason;
  std::string remedy;  ///< empty if the reason says it, or nothing would help
};

struct Explanation {
  /// Each step follows those that it builds on. From each node, the chain follows just enough inputs to account for
  /// the symbols; where there are none, it follows the data.
  std::vector<Link> chain;
  /// None if the shape is exact.
  std::vector<Gap> gaps;

  [[nodiscard]] const Value& value() const { return *chain.back().value; }
};

ONNXRAY_API Explanation explain_shape(Analyses& analyses, const Value& value);
/// For each value of that name, as sibling subgraphs may each have one, or else each output of the node of that name.
/// Throws Error, with the nearest name, if there is none.
ONNXRAY_API std::vector<Explanation> explain_shapes(Analyses& analyses, const std::string& name);

}  // namespace onnxray::tools
