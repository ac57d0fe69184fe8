#pragma once

// The flags of `prepare` that change a model for another opset, runtime, precision or size.

#include "workspace.h"

namespace onnxray::cli {

std::vector<Parameter> retargeting_parameters();
/// Retargets the workspace's pipeline, and gives `float16` the data.
void retarget(const Arguments& arguments, Workspace& workspace);
/// `--tolerance`, or else what the rounding of the prepared model's type explains.
double prepare_tolerance(const Arguments& arguments, const Workspace& workspace);
/// What `float16` has measured, if it has just run.
std::optional<double> float16_error(const Model& model, const RewriteReport& report);

}  // namespace onnxray::cli
