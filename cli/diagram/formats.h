#pragma once

#include "onnxray/analysis.h"

namespace onnxray::cli {

/// The annotated graph as `dot`, `mermaid` or `svg`. For `fold`, see make_diagram.
std::string draw_graph(const Analyses& analyses, std::string_view format, bool fold);

}  // namespace onnxray::cli
