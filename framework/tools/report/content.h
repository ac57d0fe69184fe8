#pragma once

#include "onnxray/analysis.h"
#include "onnxray/json.h"

namespace onnxray::tools {

struct ModelDiff;

/// What a report shows.
struct ReportSubject {
  std::string title;
  /// With symbolic dimensions. The shapes have been inferred.
  const Analyses& analyses;
  /// The sizes that the page starts with, and the analyses at those sizes; null if the model refuses them.
  Bindings sizes;
  const Analyses* bound;
  std::vector<Diagnostic> warnings;
  const ModelDiff* diff;  ///< of which the model is B; or null
};

/// All that the page's scripts read, but for the layout. Nodes and values are listed by their ids.
Json report_content(const ReportSubject& subject);

}  // namespace onnxray::tools
