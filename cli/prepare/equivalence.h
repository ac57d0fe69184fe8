#pragma once

#include "command.h"
#include "onnxray/rewrite.h"

namespace onnxray::cli {

/// The data for the runs, the backend and the tolerance.
std::vector<Parameter> equivalence_parameters();

/// Runs both models on the given data, or on random data of several sizes, and describes each run.
/// Throws Error if an output differs, or if the original accepts none of the data.
std::vector<std::string> check_equivalence(const Arguments& arguments, const Registry& registry, const Model& original,
                                           const AnalysisSettings& settings, const Model& rewritten);

}  // namespace onnxray::cli
