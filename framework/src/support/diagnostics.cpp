#include "onnxray/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <numeric>
#include <utility>

namespace onnxray {
namespace {

/// C1 controls, line separators, and the marks that reorder the text around them.
bool is_wide_control(char32_t code) {
  return (code >= 0x80 && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string escaped_byte(char byte) {
  switch (byte) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
}

/// Levenshtein's, without regard to case.
/// Two neighbours that changed places count as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto are_alike = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
  };
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  for (size_t i = 0; i < a.size(); ++i) {
    const std::vector<size_t> further = std::exchange(above, row);
    row[0] = i + 1;
    for (size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({above[j] + (are_alike(i, j) ? 0 : 1), row[j] + 1, above[j + 1] + 1});
      if (i > 0 && j > 0 && are_alike(i, j - 1) && are_alike(i - 1, j))
        row[j + 1] = std::min(row[j + 1], further[j - 1] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string Diagnostic::to_string() const {
  std::string text = place.empty() ? printable(message) : printable(place) + ": " + printable(message);
  for (const std::string& note : notes) text += "\n  note: " + printable(note);
  return text;
}

Error::Error(std::string message) : Error(Diagnostic{"", std::move(message)}) {}
Error::Error(std::string place, std::string message) : Error(Diagnostic{std::move(place), std::move(message)}) {}
Error::Error(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)), text_(diagnostic_.to_string()) {}

Error Error::at(std::string place) const {
  if (!diagnostic_.place.empty()) return *this;
  return Error(Diagnostic{std::move(place), diagnostic_.message, diagnostic_.notes});
}

Error Error::with_note(std::string note) const {
  Diagnostic longer = diagnostic_;
  longer.notes.push_back(std::move(note));
  return Error(std::move(longer));
}

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) return std::string(text);
  std::string out;
  while (!text.empty()) {
    namespace utf = boost::locale::utf;
    auto next = text.begin();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    const size_t length = utf::is_valid_codepoint(code) ? next - text.begin() : 0;
    if (length == 0 || code < ' ' || code == 0x7F) {
      out += escaped_byte(text.front());
    } else if (is_wide_control(code)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string in_quotes(std::string_view text) { return '"' + printable(text) + '"'; }

std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t compared = 200;  // the distance takes quadratic time
  const std::string* nearest = nullptr;
  size_t least = 0;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(name.substr(0, compared), std::string_view(candidate).substr(0, compared));
    if (nearest == nullptr || distance < least) {
      nearest = &candidate;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : "; did you mean " + in_quotes(*nearest) + "?";
}

}  // namespace onnxray
