#pragma once

#include <array>

#include "onnxray/registry.h"

namespace onnxray {

/// What a pipeline runs unless it lists its passes.
inline constexpr std::array<std::string_view, 5> standard_passes = {"shape", "shape_tag", "constant", "release",
                                                                    "inplace"};

/// Why the analysis cannot run: it is not installed, or one that it needs is not. Empty if it can.
std::string why_unavailable(const Registry& registry, std::string_view analysis);
/// Throws Error, with the nearest name, unless `name` is an analysis or a rewrite, or a standard pass that was deleted.
void require_known_pass(const Registry& registry, const std::string& name);

}  // namespace onnxray
