#pragma once

#include "onnxray/flow/stages.h"

namespace onnxray::tools {

/// The nodes of B's main graph that lead to `ends` through values which A lacks, from the first one to blame on.
std::vector<const Node*> departures(const Registry& registry, const Model& b, const std::vector<const Node*>& ends,
                                    const std::function<bool(const Value&)>& is_in_a);

/// All that follows from constants and input sizes alone is earlier than `Stage::Data`.
Stages data_stages(const Registry& registry, const Model& model);

}  // namespace onnxray::tools
