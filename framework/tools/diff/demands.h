#pragma once

#include "diff/numbering.h"

namespace onnxray::tools {

/// Equal terms give equal values where both models run. These are the reasons why B might not run where A does.
/// Both have been numbered, with their shapes.
std::vector<Diagnostic> new_demands(terms::Numbering& a, terms::Numbering& b);

}  // namespace onnxray::tools
