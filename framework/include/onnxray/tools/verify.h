#pragma once

#include "onnxray/pipeline.h"
#include "onnxray/tools/trials.h"

namespace onnxray::tools {

/// How many claims of each kind were held against a run.
struct ClaimCounts {
  int64_t shapes = 0;
  int64_t constants = 0;
  int64_t releases = 0;
  int64_t reuses = 0;
  int64_t kernels = 0;
  int64_t dependences = 0;
};

struct Verification {
  std::vector<Diagnostic> faults = {};  ///< the claims that proved false, one for each place
  ClaimCounts checked = {};
  std::vector<std::string> runs = {};  ///< the inputs of each, in words
  std::vector<Diagnostic> warnings = {};
};

/// Runs the model node by node, and holds against each run the annotations in the model, those that `pipeline` would
/// write, and what the definitions of its operators promise. A session of `trials.session`, with the pipeline's
/// settings, must then give the same outputs. A complete set of `trials.inputs` makes one more run.
///
/// If the model refuses all random data, the folders `test_data_set_N` beside `model_path` are tried. Throws Error if
/// no run succeeds.
ONNXRAY_API Verification verify(const Registry& registry, const Model& model, const Pipeline& pipeline = {},
                                const TrialOptions& trials = {}, const std::string& model_path = {});

}  // namespace onnxray::tools
