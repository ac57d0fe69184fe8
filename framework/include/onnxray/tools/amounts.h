#pragma once

// The words and figures in which costs are shown.

#include "onnxray/results/cost.h"

namespace onnxray::tools {

/// `950`, `4.09 G`
ONNXRAY_API std::string format_count(int64_t count);
/// Reads `1000`, `25M` or `4.5 G`. Throws Error for anything else.
ONNXRAY_API int64_t parse_count(std::string_view text);

/// As an expression, in which even a lone name that is no identifier stands in braces.
ONNXRAY_API std::string formula_of(const Dim& size);
/// `4.09 G`, `512*seq`, `0 to 64`, `at most 64*seq` or `at least 128`; safe to print.
/// A formula is cut off after `width` characters.
ONNXRAY_API std::string format_amount(const Amount& amount, std::string (*format_number)(int64_t) = format_count,
                                      size_t width = 100);

}  // namespace onnxray::tools
