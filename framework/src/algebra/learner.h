#pragma once

#include "algebra/knowledge.h"

namespace onnxray::algebra {

/// Adds `condition` to `knowledge`, and revisits the clauses on each symbol that it narrows or replaces.
/// Returns false on a contradiction.
bool add_condition(Knowledge& knowledge, const Condition& condition);

}  // namespace onnxray::algebra
