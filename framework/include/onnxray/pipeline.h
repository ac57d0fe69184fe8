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

  /// Reads a YAML pipeline, and loads the plugins and operators that it lists into `registry`.
  /// Throws Error with the line of a mistake.
  static Pipeline load(const std::string& path, Registry& registry);

  /// Runs the analyses among the passes, and what they depend on. Warns of a standard one that is not installed.
  [[nodiscard]] Analyses analyze(const Registry& registry, const Model& model) const;
};

/// Reads `128`, `1:512`, `0:` or `:512` (from 1). Throws Error for anything else.
ONNXRAY_API Interval parse_dim_range(std::string_view text);

}  // namespace onnxray
