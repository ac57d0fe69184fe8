#pragma once

#include "onnxray/analysis.h"
#include "onnxray/flow/liveness.h"

namespace onnxray {

/// Where each value is last needed when every graph runs in the order of `Graph::nodes`.
///
/// A value is listed at a node of the graph that defines it, so a capture is listed at the node that has the
/// subgraph. A graph's outputs are never listed. A list has the node's inputs, then its captures, then its unread
/// outputs. The lists are about values: a view may keep the storage of a released value alive.
struct Releases : AnalysisResult {
  static constexpr std::string_view name = "release";

  /// The intermediates that are dead once a node has run.
  ValueLists release_after;
  /// The inputs and initializers that a run of their graph reads for the last time. They are not the graph's to free.
  ValueLists not_used_after;
};

}  // namespace onnxray
