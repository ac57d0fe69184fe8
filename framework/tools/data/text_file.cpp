#include "data/text_file.h"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "io/file_kinds.h"
#include "onnxray/diagnostics.h"
#include "onnxray/files.h"

namespace onnxray::tools {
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

void require_utf8(const std::string& text, const std::string& path) {
  namespace utf = boost::locale::utf;
  for (auto next = text.begin(); next != text.end();) {
    const auto start = next;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) continue;
    throw Error(path + ':' + std::to_string(1 + std::count(text.begin(), start, '\n')),
                "this line is in another encoding than UTF-8, such as Windows-1252; save the file as UTF-8");
  }
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

std::vector<std::string> pieces_of(const std::string& text, std::string_view separators) {
  std::vector<std::string> pieces;
  boost::split(pieces, text, boost::is_any_of(separators));
  std::erase(pieces, "");
  return pieces;
}

std::string read_data_file(const std::string& path, WebPage web_page) {
  std::string bytes = read_file(path);
  const std::string_view kind = io::recognize_failed_download(bytes);
  const bool is_wanted = web_page == WebPage::Allowed && io::is_web_page(bytes);
  if (!kind.empty() && !is_wanted) throw Error(path, "this is " + std::string(kind));
  return bytes;
}

std::string read_text(const std::string& path, WebPage web_page) {
  std::string text = read_data_file(path, web_page);
  if (text.starts_with("\xEF\xBB\xBF")) {
    text.erase(0, 3);
  } else if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    text = from_utf16(std::string_view(text).substr(2), text[0] == '\xFE', path);
  } else if (text.size() >= 2 && (text[0] == 0) != (text[1] == 0)) {
    text = from_utf16(text, text[0] == 0, path);
  }
  if (text.find('\0') != std::string::npos) throw Error(path, "this is no text in UTF-8 or UTF-16");
  require_utf8(text, path);
  return text;
}

}  // namespace onnxray::tools
