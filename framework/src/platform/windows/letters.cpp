#include <array>
#include <boost/locale/utf.hpp>
#include <iterator>

#include "onnxray/platform.h"
#include "platform/windows/system.h"

namespace onnxray::platform {
namespace {

char32_t in_case(DWORD wanted, char32_t letter) {
  using Utf16 = boost::locale::utf::utf_traits<wchar_t>;
  std::wstring given;
  Utf16::encode(letter, std::back_inserter(given));
  std::array<wchar_t, 2> mapped = {};
  const int count = LCMapStringEx(LOCALE_NAME_INVARIANT, wanted | LCMAP_LINGUISTIC_CASING, given.data(),
                                  static_cast<int>(given.size()), mapped.data(), mapped.size(), nullptr, nullptr, 0);
  const wchar_t* first = mapped.data();
  return count == 0 ? letter : Utf16::decode(first, first + count);
}

}  // namespace

char32_t to_lower(char32_t letter) { return in_case(LCMAP_LOWERCASE, letter); }

char32_t to_upper(char32_t letter) { return in_case(LCMAP_UPPERCASE, letter); }

}  // namespace onnxray::platform
