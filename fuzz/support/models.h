#pragma once

#include "onnxray/pipeline.h"

namespace onnxray::fuzz {

/// The model with these bytes; without any, a small one with weights, attributes, a symbolic size and a branch.
Model model_or_sample(std::string_view bytes);

/// Runs every analysis, asks it for all its output, and annotates the model. Throws Error if shapes are refused.
void analyze_fully(const Registry& registry, Model& model);

/// A copy on which `prepare` has done this, after the default rewrites or alone.
Model prepared(const Registry& registry, const Model& model, const Retargeting& goal, bool simplifies);

/// It is a finding if the model cannot be read once it is written.
void expect_readable(const Model& model);

}  // namespace onnxray::fuzz
