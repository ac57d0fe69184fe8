#pragma once

#include "onnxray/tools/trials.h"
#include "workspace.h"

namespace onnxray::cli {

/// `--inputs`, `-i` and `--seed`, and how images and sounds are read.
std::vector<Parameter> input_parameters();

/// The inputs that those parameters give, and the values that were stated. Throws Error, naming the input and the
/// file, for one that cannot be read.
Inputs given_inputs(const Arguments& arguments, const Graph& graph, const AnalysisSettings& settings);

/// One run's inputs for a command that needs none: absent unless `--inputs`, `-i` or `--seed` is there.
std::optional<Inputs> given_sample(const Arguments& arguments, Analyses& analyses);
/// The inputs in a folder or a .npz file.
Inputs inputs_at(const std::string& path, const Arguments& arguments, const Graph& graph,
                 const AnalysisSettings& settings);

/// `--range`, and what adds it to the option `ranges` of an analysis.
Parameter range_parameter();
void add_stated_ranges(const Arguments& arguments, Options& options);

/// `--seed`, or 0.
uint64_t seed_argument(const Arguments& arguments);

/// The inputs and the backend, for a command that tries a model.
std::vector<Parameter> trial_parameters();
tools::TrialOptions trial_options(const Arguments& arguments, const Workspace& workspace);

}  // namespace onnxray::cli
