#pragma once

#include "onnxray/session.h"
#include "workspace.h"

namespace onnxray::cli {

/// `--backend` and its settings.
std::vector<Parameter> backend_parameters(const std::string& usual_backend = "cpu");

SessionOptions session_options(const Arguments& arguments, const Workspace& workspace);

}  // namespace onnxray::cli
