#pragma once

// What the command prints with `--json`.

#include "onnxray/analysis.h"
#include "onnxray/json.h"

namespace onnxray::tools {

/// The graph with all that the analyses say of it. `path` names the model.
ONNXRAY_API Json analyses_json(const Analyses& analyses, const std::string& path);

ONNXRAY_API Json diagnostic_json(const Diagnostic& diagnostic);
ONNXRAY_API Json diagnostics_json(const std::vector<Diagnostic>& diagnostics);

}  // namespace onnxray::tools
