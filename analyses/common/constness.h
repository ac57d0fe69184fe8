#pragma once

#include "onnxray/registry.h"
#include "onnxray/results/constants.h"

namespace onnxray::analyses {

/// Whether equal inputs and captures give equal outputs. Looks into subgraphs and local functions.
bool is_deterministic(const Registry& registry, const Node& node);

/// Finds what is constant in every graph of the model.
Constants find_constants(const Registry& registry, const Model& model);
/// Also what a runtime may take for constant: the result of an unknown operator, or of a Dropout that it does not
/// train.
Constants find_possible_constants(const Registry& registry, const Model& model);

}  // namespace onnxray::analyses
