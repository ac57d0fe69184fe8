#pragma once

#include "command.h"
#include "onnxray/session.h"

namespace onnxray::cli {

/// `--backend` and its settings.
std::vector<Parameter> backend_parameters();

SessionOptions session_options(const Arguments& arguments, const AnalysisSettings& analysis);

}  // namespace onnxray::cli
