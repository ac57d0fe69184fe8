#pragma once

// That each name in a signature stands for something, so that a mistake has its line and not a node.

#include "operator_file/signature.h"

namespace onnxray::operator_file {

/// Gives the place of a tensor or size by its name, and of a condition by its text.
using PlaceOf = std::function<yaml::Part(const std::string&)>;

/// Fails at the place of a mistake. Adds to the signature's `size_inputs`.
void check_names(Signature& signature, const Case& own, const PlaceOf& place_of);
/// Throws Error unless a launch can work out `text` in each case: a size, or `...` for the product of those sizes.
void check_launch_size(const Signature& signature, const std::string& text);

std::vector<std::string> names_in(const std::vector<TensorPattern>& tensors);
std::vector<std::string> type_names();

}  // namespace onnxray::operator_file
