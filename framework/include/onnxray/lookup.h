#pragma once

// Values by the names that users type.

#include "onnxray/model.h"

namespace onnxray {

/// The values of that name in the main graph, or else in its subgraphs and the bodies of its calls.
/// Throws Error, with the nearest name, if there is none.
ONNXRAY_API std::vector<const Value*> values_named(const Model& model, const std::string& name);

/// The same for one of the main graph. The Error says where the value is, if another graph has it.
ONNXRAY_API const Value& main_value_named(const Model& model, const std::string& name);

}  // namespace onnxray
