#pragma once

// A backend runs a rewritten clone of the model, but the user knows the nodes of the file.

#include "onnxray/model.h"

namespace onnxray::execution {

/// In a node's metadata, the id of the node that it stands for.
inline constexpr std::string_view origin_key = "onnxray.origin";

/// That id, or else the node's own.
ONNXRAY_API size_t origin_of(const Node& node);

/// The diagnostic, at the node of `original` if its place is one that stands for that node in `rewritten`.
ONNXRAY_API Diagnostic as_in_file(Diagnostic diagnostic, const Model& rewritten, const Model& original);

}  // namespace onnxray::execution
