#pragma once

// Made-up inputs that meet a model's requirements.

#include "onnxray/results/shapes.h"
#include "onnxray/session.h"

namespace onnxray::tools {

/// The runs on which `verify` and `compare_models` try a model: first at ordinary sizes, and then where wrong claims
/// lurk, with a size of 0 or 1, two sizes for one name, and each branch.
struct TrialOptions {
  /// Those of an incomplete set are kept in each run.
  Inputs inputs = {};
  uint64_t seed = 0;
  /// How many runs on random data at ordinary sizes.
  size_t runs = 3;
  /// Tuned backends rewrite a model themselves, so the default is the plain one.
  SessionOptions session = {.backend = "reference"};
  /// Sees each run.
  RunObserver* observer = nullptr;
};

/// Whether a run lacks this input, or any, that has no default and is not optional.
ONNXRAY_API bool lacks_input(const Value& input, const Inputs& given);
ONNXRAY_API bool lacks_inputs(const Graph& graph, const Inputs& given);

/// `given`, the values that were stated, and random data for each input that a run lacks: floats from -1 to 1, and
/// integers 0 or 1. A seed gives the same data on every machine. Throws Error if no sizes are found that the model
/// accepts.
ONNXRAY_API Inputs random_inputs(Analyses& analyses, uint64_t seed = 0, Inputs given = {});

/// `x: float[1, 3], mask: bool[1]`, of the first few.
ONNXRAY_API std::string describe_inputs(const Graph& graph, const Inputs& inputs);

}  // namespace onnxray::tools
