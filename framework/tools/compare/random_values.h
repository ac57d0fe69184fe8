#pragma once

#include <set>

#include "onnxray/registry.h"

namespace onnxray::tools {

/// The values that differ from run to run, if the nodes in `fixed` do not.
ValueMap<bool> random_values(const Registry& registry, const Model& model, const std::set<const Node*>& fixed = {});

}  // namespace onnxray::tools
