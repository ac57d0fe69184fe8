#pragma once

#include "onnxray/analysis.h"
#include "onnxray/json.h"
#include "report/diagram.h"

namespace onnxray::tools {

/// The diagram as the page draws it.
///
/// A large graph is cut, where few values cross, into bands that are laid out apart and stacked. A value from an
/// earlier band comes by a line across the cut, or from a tag with its name. The page draws only the bands in sight.
Json layout_json(const Analyses& analyses, Diagram diagram);

}  // namespace onnxray::tools
