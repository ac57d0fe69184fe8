#pragma once

#include "onnxray/analysis.h"

namespace onnxray::tools {

/// The text of an operator file for the nodes that have no shape rule, or nothing if all have one. It has their
/// attributes and the ranks of their inputs. It claims nothing about outputs, which are for the author to fill in.
ONNXRAY_API std::optional<std::string> draft_operator_file(Analyses& analyses);

}  // namespace onnxray::tools
