#pragma once

#include "command.h"
#include "onnxray/session.h"

namespace onnxray::cli {

/// `--inputs`, `-i` and `--seed`, and how images and sounds are read.
std::vector<Parameter> input_parameters();

/// The inputs that those parameters give. Throws Error, naming the input and the file, for one that cannot be read.
Inputs given_inputs(const Arguments& arguments, const Graph& graph, const AnalysisSettings& settings);

/// `--seed`, or 0.
uint64_t seed_argument(const Arguments& arguments);

}  // namespace onnxray::cli
