#pragma once

#include "onnxray/read_context.h"
#include "operator_file/signature.h"

namespace onnxray::operator_file {

/// The rule that `depends` states: `elementwise`, or entries such as `y[b, t]: x[b, t - 2 .. t]`.
/// Throws Error at the line of a mistake.
Reads::Value read_depends_section(const yaml::Part& section, const std::shared_ptr<const Signature>& signature);

}  // namespace onnxray::operator_file
