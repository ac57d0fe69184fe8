#pragma once

#include "onnxray/analysis.h"

namespace onnxray {

/// What is the same in every run, whatever the caller passes, in every graph of a model.
struct Constants : AnalysisResult {
  static constexpr std::string_view name = "constant";

  /// Initializers that a caller cannot override, and the outputs of constant nodes.
  ValueMap<bool> values;
  /// Deterministic nodes whose inputs and captures are all constant.
  NodeMap<bool> nodes;

  bool operator[](const Value& value) const { return values[value]; }
  bool operator[](const Node& node) const { return nodes[node]; }
};

}  // namespace onnxray
