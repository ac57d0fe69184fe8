#pragma once

#include <span>

#include "runtime/held.h"

namespace onnxray::opencl {

class Run;

/// Gives a node's outputs for its inputs, which are None where they are omitted.
using Routine = std::vector<Held> (*)(Run& run, const NodeContext& node, std::vector<Held> inputs);

/// For If, Loop, Scan and the operators on sequences and optionals; null for others.
Routine find_routine(std::string_view domain, std::string_view name, int opset);

}  // namespace onnxray::opencl
