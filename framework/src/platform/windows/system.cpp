#include "platform/windows/system.h"

#include <array>
#include <boost/locale/utf.hpp>
#include <iterator>

namespace onnxray::windows {
namespace {

template <class To, class From> std::basic_string<To> recoded(std::basic_string_view<From> text) {
  namespace utf = boost::locale::utf;
  std::basic_string<To> result;
  for (auto next = text.begin(); next != text.end();) {
    const utf::code_point letter = utf::utf_traits<From>::decode(next, text.end());
    utf::utf_traits<To>::encode(utf::is_valid_codepoint(letter) ? letter : 0xFFFD, std::back_inserter(result));
  }
  return result;
}

}  // namespace

std::wstring wide(std::string_view text) { return recoded<wchar_t>(text); }

std::string narrow(std::wstring_view text) { return recoded<char>(text); }

std::string reason_of(DWORD code) {
  std::array<wchar_t, 512> words = {};
  const DWORD count = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                                     words.data(), words.size(), nullptr);
  std::string reason = narrow({words.data(), count});
  reason.erase(reason.find_last_not_of(" .\r\n") + 1);
  return reason.empty() ? "error " + std::to_string(code) : reason;
}

HANDLE open_standard_stream(std::string_view path) {
  const DWORD stream = path == "/dev/stdin"    ? STD_INPUT_HANDLE
                       : path == "/dev/stdout" ? STD_OUTPUT_HANDLE
                       : path == "/dev/stderr" ? STD_ERROR_HANDLE
                                               : 0;
  HANDLE copy = nullptr;
  if (stream != 0) {
    DuplicateHandle(GetCurrentProcess(), GetStdHandle(stream), GetCurrentProcess(), &copy, 0, FALSE,
                    DUPLICATE_SAME_ACCESS);
  }
  return copy;
}

}  // namespace onnxray::windows
