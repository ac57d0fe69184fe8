#pragma once

// The flags of `prepare` that turn on the rewrites `free_sizes` and `float16`.

#include "workspace.h"

namespace onnxray::cli {

std::vector<Parameter> free_and_float16_parameters();
/// Adds those that are asked for to the workspace's pipeline, and gives `float16` the data.
void add_free_and_float16(const Arguments& arguments, Workspace& workspace);
/// `--tolerance`, or else what the rounding of the prepared model's type explains.
double prepare_tolerance(const Arguments& arguments, const Workspace& workspace);
/// What `float16` has measured, if it has just run.
std::optional<double> float16_error(const Model& model, const RewriteReport& report);

}  // namespace onnxray::cli
