#pragma once

#include "depends/sizes.h"
#include "onnxray/results/dependence.h"

namespace onnxray::analyses {

/// The claim as a window that slides, if it is proved to be one.
std::optional<Dependence::Field> field_of(const Dependence::Claim& claim, SizeKnowledge& sizes);

}  // namespace onnxray::analyses
