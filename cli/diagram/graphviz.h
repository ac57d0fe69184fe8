#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace onnxray::cli {

inline constexpr std::string_view graphviz_missing = "Graphviz's `dot` was not found; install the package graphviz";

/// What Graphviz's `dot` makes of `source` in `format`, or nothing if it is in no absolute folder of the PATH.
/// Throws Error if it fails or needs more than `most_seconds` of processor time.
std::optional<std::string> run_graphviz(std::string_view source, const std::string& format, int most_seconds);

}  // namespace onnxray::cli
