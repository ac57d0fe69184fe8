#pragma once

#include "onnxray/cost_context.h"
#include "operator_file/signature.h"

namespace onnxray::operator_file {

/// The rule that a `cost` section describes. Throws Error at the line of a mistake.
Costs::Value read_cost_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature);

}  // namespace onnxray::operator_file
