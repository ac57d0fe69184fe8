#pragma once

#include "onnxray/results/precision.h"

namespace onnxray::analyses {

/// The findings as `Precision::findings` has them: sorted, with the minor ones marked, and those that are alike joined.
std::vector<Precision::Finding> rank_findings(std::vector<Precision::Finding> findings);

}  // namespace onnxray::analyses
