#include "terminal.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "onnxray/platform.h"

namespace onnxray::cli {
namespace {

constexpr std::string_view ellipsis = "...";

/// Counted at a character's first byte. Those of three or four bytes may be twice as wide as a letter.
size_t columns_of_byte(char byte) {
  const auto bits = static_cast<unsigned char>(byte);
  return bits >= 0xE0 ? 2 : (bits & 0xC0) == 0x80 ? 0 : 1;
}

/// How many of the first bytes fit.
size_t fitting_bytes(std::string_view text, size_t width) {
  size_t count = 0;
  for (size_t taken = 0; count < text.size(); ++count) {
    taken += columns_of_byte(text[count]);
    if (taken > width) break;
  }
  return count;
}

}  // namespace

size_t terminal_width() {
  constexpr size_t usual = 80;
  constexpr size_t narrowest = 40;
  const char* variable = std::getenv("COLUMNS");
  const std::string_view stated = variable != nullptr ? variable : "";
  size_t width = 0;
  std::from_chars(stated.data(), stated.data() + stated.size(), width);
  if (width == 0) width = platform::terminal_columns();
  return width == 0 ? usual : std::max(width, narrowest);
}

size_t columns_of(std::string_view text) {
  size_t sum = 0;
  for (const char byte : text) sum += columns_of_byte(byte);
  return sum;
}

std::string keep_end(std::string_view text, size_t width) {
  if (columns_of(text) <= width) return std::string(text);
  size_t start = text.size();
  size_t taken = ellipsis.size();
  for (size_t at = text.size(); at-- > 0;) {
    taken += columns_of_byte(text[at]);
    if (taken > width) break;
    if (columns_of_byte(text[at]) > 0) start = at;
  }
  return std::string(ellipsis).append(text.substr(start));
}

std::vector<std::string> wrap(std::string_view text, size_t width, size_t most_lines) {
  std::vector<std::string> lines;
  while (fitting_bytes(text, width) < text.size()) {
    if (lines.size() + 1 >= most_lines) {
      lines.push_back(std::string(text.substr(0, fitting_bytes(text, width - ellipsis.size()))).append(ellipsis));
      return lines;
    }
    const size_t fitting = fitting_bytes(text, width);
    const size_t space = text.rfind(' ', fitting);
    const bool breaks_word = space == std::string_view::npos || space == 0;
    lines.emplace_back(text.substr(0, breaks_word ? fitting : space));
    text.remove_prefix(breaks_word ? fitting : space + 1);
  }
  lines.emplace_back(text);
  return lines;
}

}  // namespace onnxray::cli
