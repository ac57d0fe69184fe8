#pragma once

#include "onnxray/analysis.h"

namespace onnxray::tools {

/// A model as boxes and arrows, subgraphs included. Initializers get no box.
struct Diagram {
  enum class Kind { Input, Node, Output, Group };

  struct Box {
    Kind kind;
    const Graph* graph;
    const Node* node;    ///< of a node
    const Value* value;  ///< of an input or output
    size_t group = 0;    ///< of a group, among `groups`
  };
  /// Boxes that are drawn as one.
  struct Group {
    std::string label;
    std::vector<Box> boxes = {};
  };
  /// At most one joins two boxes.
  struct Arrow {
    size_t from;
    size_t to;
    const Value* value;
  };

  /// Each follows those that it reads, and the boxes of a subgraph precede its node's.
  std::vector<Box> boxes;
  /// In the order of `to`.
  std::vector<Arrow> arrows;
  std::vector<Group> groups;
};

/// `fold` leaves out literal constants and the arithmetic on shapes, as far as `analyses` have found them.
Diagram make_diagram(const Analyses& analyses, bool fold);

/// `printable(text)`, with its middle left out if it has more than `most` characters.
std::string shortened(std::string_view text, size_t most);

}  // namespace onnxray::tools
