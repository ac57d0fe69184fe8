#pragma once

// Fitting text, which has been through `printable`, to the width of a terminal.

#include <string>
#include <string_view>
#include <vector>

namespace onnxray::cli {

/// `COLUMNS`, or else the width of the terminal that standard output is, or else 80. At least 40.
size_t terminal_width();
/// The most columns that the text may take.
size_t columns_of(std::string_view text);

/// The text, or else `...` and as much of its end as fits.
std::string keep_end(std::string_view text, size_t width);
/// The text in at most `most_lines` lines, broken at spaces where it can be. The last ends in `...` if more is left.
std::vector<std::string> wrap(std::string_view text, size_t width, size_t most_lines);

}  // namespace onnxray::cli
