#pragma once

#include <initializer_list>

#include "onnxray/node_context.h"

namespace onnxray::ops {

/// The position in `words` of a string attribute; 0 if the node has none. Fails for any other word.
ONNXRAY_API size_t choice_of(const NodeContext& node, std::string_view attribute,
                             std::initializer_list<std::string_view> words);
/// An attribute that is 0 or 1, or `fallback` if the node has none. Fails for any other number, which
/// some runtimes take for 1 and others for 0.
ONNXRAY_API bool strict_flag(const NodeContext& node, std::string_view attribute, int64_t fallback);

}  // namespace onnxray::ops
