#pragma once

// What rewrites assumed stays true of a model however often it is annotated, so it has a key of its own.

#include "onnxray/model.h"

namespace onnxray::detail {

/// Adds to the conditions that `prepared_assumptions` gives.
void record_prepared_assumptions(Model& model, const std::vector<std::string>& conditions);
/// Adds those to what the model's annotations assume.
void restate_prepared_assumptions(Model& model);

}  // namespace onnxray::detail
