#pragma once

#include "onnxray/analysis.h"

namespace onnxray::tools {

struct Fit {
  int64_t size;
  /// The next size that the model accepts, and its total, which is over the budget. Absent if there is no such size.
  std::optional<int64_t> next_size = {};
  std::optional<int64_t> next_bytes = {};  ///< absent also if they are too many to count
  AnalysisSettings settings = {};          ///< for the plan at `size`
};

/// The largest size of `dim` whose plan has a total of at most `budget` bytes. It is an input dimension, or a size that
/// depends on data. Throws Error if none fits, or if the total leaves out a tensor.
ONNXRAY_API Fit find_fit(const Registry& registry, const Model& model, const AnalysisSettings& settings,
                         const std::string& dim, int64_t budget);

/// Reads `4096`, `512MiB`, `1.5 GB` or `8G` (binary). Throws Error for anything else.
ONNXRAY_API int64_t parse_byte_count(std::string_view text);

}  // namespace onnxray::tools
