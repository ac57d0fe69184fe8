#pragma once

// Equal terms give equal values where both models run. These find reasons why B might not run where A does.

#include "diff/numbering.h"
#include "diff/pairing.h"

namespace onnxray::tools {

/// A condition on the input sizes. Both models have been numbered, with their shapes.
std::optional<Diagnostic> new_requirement(terms::Numbering& a, terms::Numbering& b);
/// A node that may fail on data which A takes. It is dead, or only its shape is read, or only B has its output.
std::optional<Diagnostic> new_failure(const terms::Numbering& a, const terms::Numbering& b);
/// A standard node with types or attributes that a runtime does not take, if B has more of those than A.
std::optional<Diagnostic> new_refusal(const Registry& registry, const Pairing& pairing);

}  // namespace onnxray::tools
