#pragma once

#include "onnxray/analysis.h"

namespace onnxray {

/// Which passes to run, and with what settings.
struct ONNXRAY_API Pipeline {
  /// Absent: the standard analyses, as far as they are installed.
  std::optional<std::vector<std::string>> passes = {};
  AnalysisSettings settings = {};
  /// For `Model::load`.
  ModelLimits limits = {};
  /// Whether to call `Graph::fix_initializers` on the model that was loaded.
  bool constant_weights = false;

  /// Reads a YAML pipeline, and loads the plugins and operators that it lists into `registry`.
  /// Throws Error with the line of a mistake.
  static Pipeline load(const std::string& path, Registry& registry);

  /// Runs the analyses among the passes, and what they depend on. Warns of a standard one that is not installed.
  [[nodiscard]] Analyses analyze(const Registry& registry, const Model& model) const;
};

}  // namespace onnxray
