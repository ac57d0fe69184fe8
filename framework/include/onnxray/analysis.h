#pragma once

#include <functional>

#include "onnxray/model.h"

namespace onnxray {

/// What an analysis found. A result type has `static constexpr std::string_view name`, that of its analysis.
class ONNXRAY_API AnalysisResult {
 public:
  virtual ~AnalysisResult();
  /// Writes the findings into the model that was analyzed.
  virtual void annotate(Model& model) const;
};

class ONNXRAY_API AnalysisBuilder {};

}  // namespace onnxray
