#pragma once

#include <initializer_list>

#include "onnxray/node_context.h"

namespace onnxray::ops {

/// The position in `words` of a string attribute; 0 if the node has none. Fails for any other word.
size_t choice_of(const NodeContext& node, std::string_view attribute, std::initializer_list<std::string_view> words);

}  // namespace onnxray::ops
