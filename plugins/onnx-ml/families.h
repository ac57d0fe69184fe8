#pragma once

#include "onnxray/plugin.h"

namespace onnxray::ops::ml {

inline constexpr std::string_view domain = "ai.onnx.ml";

/// Starts the definition of a deterministic operator with one input and one output.
inline OperatorBuilder define(Registry& registry, std::string_view name, OpsetRange opsets = {1}) {
  return registry.op(domain, name, opsets).inputs(1).outputs(1).deterministic();
}

/// Adds cost rules to the operators of the others, so it comes after them.
void register_costs(Registry& registry);
void register_encoders(Registry& registry);
void register_linear_models(Registry& registry);
void register_maps(Registry& registry);
void register_preprocessing(Registry& registry);
void register_support_vectors(Registry& registry);
void register_trees(Registry& registry);

}  // namespace onnxray::ops::ml
