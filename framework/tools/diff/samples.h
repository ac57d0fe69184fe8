#pragma once

#include "diff/proof.h"
#include "onnxray/tools/diff.h"

namespace onnxray::tools {

/// Runs both models, and fills in what the runs show. All pointers that it adds are into the pairing's models.
void compare_on_samples(const Registry& registry, const Pairing& pairing, const Proof& proof,
                        const DiffOptions& options, ModelDiff& result);

}  // namespace onnxray::tools
