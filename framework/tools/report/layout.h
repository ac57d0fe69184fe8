#pragma once

#include "onnxray/analysis.h"
#include "onnxray/json.h"

namespace onnxray::tools {

/// The graph as the page draws it. For `fold`, see make_diagram.
///
/// Graphviz's time grows much faster than the graph, so a large one is cut, where few values cross, into bands that
/// are laid out apart and stacked. A value from an earlier band comes by a line across the cut, or from a tag with its
/// name. The page draws only the bands in sight. Without Graphviz, the layout is plain and `warnings` says so.
Json layout_json(const Analyses& analyses, bool fold, std::vector<Diagnostic>& warnings);

}  // namespace onnxray::tools
