#include <clocale>
#include <cwctype>

#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::platform {
namespace {

locale_t unicode_locale() {
#ifdef __APPLE__
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "UTF-8", nullptr);
#else
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
#endif
  if (unicode == nullptr) throw Error("changing case needs the locale C.UTF-8, which is not installed");
  return unicode;
}

}  // namespace

char32_t to_lower(char32_t letter) { return towlower_l(letter, unicode_locale()); }

char32_t to_upper(char32_t letter) { return towupper_l(letter, unicode_locale()); }

}  // namespace onnxray::platform
