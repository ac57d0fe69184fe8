#include "data/text_file.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "onnxray/diagnostics.h"
#include "onnxray/files.h"

namespace onnxray::cli {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian, const std::string& path) {
  if (bytes.size() % 2 != 0) throw Error(path, "this UTF-16 text ends in the middle of a character");
  std::u16string units;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    const auto high = static_cast<unsigned char>(bytes[is_big_endian ? i : i + 1]);
    const auto low = static_cast<unsigned char>(bytes[is_big_endian ? i + 1 : i]);
    units.push_back(static_cast<char16_t>(high << 8 | low));
  }
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    throw Error(path, "this UTF-16 text is damaged");
  }
}

/// `"a ""b""",` as a spreadsheet or a program's list has it, is `a "b"`.
std::string without_quotes(std::string_view line) {
  const char quote = line.front();
  const std::string_view item = line.ends_with(',') ? line.substr(0, line.size() - 1) : line;
  if ((quote != '"' && quote != '\'') || item.size() < 2 || item.back() != quote) return std::string(line);
  std::string label;
  for (size_t i = 1; i + 1 < item.size(); ++i) {
    if ((item[i] == quote || item[i] == '\\') && i + 2 < item.size() && item[i + 1] == quote) ++i;
    label += item[i];
  }
  return label;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

std::string read_text(const std::string& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) {
    text.erase(0, 3);
  } else if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = from_utf16(std::string_view(text).substr(2), text[0] == '\xFE', path);
  } else if (text.size() >= 2 && (text[0] == 0) != (text[1] == 0)) {
    text = from_utf16(text, text[0] == 0, path);
  }
  if (text.find('\0') != std::string::npos) throw Error(path, "this is no text in UTF-8 or UTF-16");
  return text;
}

std::vector<std::string> read_labels(const std::string& path) {
  const std::string text = read_text(path);
  std::vector<std::string> labels;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = trimmed(std::string_view(text).substr(start, end - start));
    if (!line.empty()) labels.push_back(without_quotes(line));
    start = end + 1;
  }
  if (labels.empty()) throw Error(path, "this file has no labels");
  return labels;
}

}  // namespace onnxray::cli
