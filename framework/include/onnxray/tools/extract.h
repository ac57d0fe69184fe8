#pragma once

// A part of a model, as a model of its own.

#include "onnxray/analysis.h"

namespace onnxray::tools {

/// Where to cut, by the names of values of the main graph.
struct Boundary {
  /// The part's inputs, in this order. If there are none, it keeps those of the model's inputs that it needs.
  std::vector<std::string> from = {};
  /// Its outputs, in this order. If there are none, it keeps the model's.
  std::vector<std::string> to = {};
};

struct Extraction {
  /// It shares the weights with the whole, which stay in their files until it is saved.
  Model model;
  std::vector<Diagnostic> warnings;
};

/// The nodes and weights that compute `to` from `from`. Given what the whole computes for the part's inputs, the part
/// gives what the whole does. Its inputs and outputs have the shapes that are proved under `settings`, which it
/// records. Throws Error for an unknown name, and if the part would read a value that neither `from` nor the sizes
/// decide.
ONNXRAY_API Extraction extract(const Registry& registry, const Model& model, const Boundary& boundary,
                               const AnalysisSettings& settings = {});

}  // namespace onnxray::tools
