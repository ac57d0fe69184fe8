#pragma once

#include "onnxray/analysis.h"
#include "onnxray/json.h"

namespace onnxray::cli {

/// The graph with all that the analyses say of it. `path` names the model.
Json analyses_json(const Analyses& analyses, const std::string& path);

}  // namespace onnxray::cli
