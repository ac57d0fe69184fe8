#pragma once

#include "custom_operator.h"

namespace onnxray::ort {

/// The operators of the custom-operator library at this absolute path, or null if the file is none. It is loaded once.
const std::vector<CustomOperator>* operators_in(const std::string& path);

}  // namespace onnxray::ort
