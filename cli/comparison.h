#pragma once

#include "command.h"
#include "onnxray/tools/diff.h"
#include "workspace.h"

namespace onnxray::cli {

/// The data and the tolerance with which two models are run.
std::vector<Parameter> comparison_parameters();

/// Loads another model as the workspace's own was loaded.
const Model& load_other_model(const Workspace& workspace, const std::string& path);

/// Shows progress, and prints the warnings.
tools::ModelDiff compare(const Arguments& arguments, const Workspace& workspace, const Model& a, const Model& b);

}  // namespace onnxray::cli
