#pragma once

// Pictures of a model.

#include "onnxray/pipeline.h"

namespace onnxray::tools {

/// The graph with what `analyses` have found, as `dot`, `mermaid` or `svg`. `fold` leaves out literal constants and the
/// arithmetic on shapes. Throws Error for another format, and for `svg` if Graphviz is missing or fails.
ONNXRAY_API std::string draw_graph(const Analyses& analyses, std::string_view format, bool fold = false);

struct Report {
  std::string html;  ///< one page that needs no network
  std::vector<Diagnostic> warnings;
};

struct ModelDiff;

/// The graph, its shapes, the requirements, the cost and the memory plan. The sizes that `pipeline` binds are those
/// that the page starts with. It shows `diff` too, if given, of which `model` must be B (diff.h).
ONNXRAY_API Report make_report(const Registry& registry, const Model& model, const Pipeline& pipeline,
                               const std::string& title, const ModelDiff* diff = nullptr);

}  // namespace onnxray::tools
