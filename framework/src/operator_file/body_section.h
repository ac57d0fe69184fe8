#pragma once

#include "onnxray/registry.h"
#include "yaml/document.h"

namespace onnxray::operator_file {

/// Whether the file holds functions, as a model or in ONNX's text syntax, and is no YAML.
bool is_function_library(const std::string& path);
/// Throws Error, with the line if it is text, for a standard operator that `registry` does not have.
std::vector<Function> read_function_library(const std::string& path, const Registry& registry);

/// The function that the entry's `body` gives the operator, under the operator's name, and then those that it may call.
std::vector<Function> read_body_section(const yaml::Part& entry, const std::string& domain, const Registry& registry);

}  // namespace onnxray::operator_file
