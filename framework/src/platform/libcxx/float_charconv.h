#pragma once

// libc++ has `std::from_chars` for floating-point numbers only from version 20, and never for long double. With that
// library, every source is compiled with this header, which adds what is missing.

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>

namespace onnxray::platform {

/// By one of C's conversions. They also take spaces, a plus sign and hexadecimal digits, so those are cut off first.
template <class Real> std::from_chars_result read_real(const char* first, const char* last, Real& value,
                                                       std::chars_format format, Real (*convert)(const char*, char**)) {
  const std::string_view text(first, last - first);
  const size_t start = text.starts_with('-') ? 1 : 0;
  if (start == text.size() || text[start] == '+') return {first, std::errc::invalid_argument};
  const bool is_word = std::string_view("iInN").find(text[start]) != std::string_view::npos;
  const char* allowed = format == std::chars_format::fixed ? "0123456789." : "0123456789.eE+-";
  const std::string candidate(is_word ? text : text.substr(0, text.find_first_not_of(allowed, start)));
  char* end = nullptr;
  errno = 0;
  const Real number = convert(candidate.c_str(), &end);
  const char* stop = first + (end - candidate.c_str());
  if (stop == first) return {first, std::errc::invalid_argument};
  // C reports subnormal numbers too.
  if (errno == ERANGE && (number == 0 || std::isinf(number))) return {stop, std::errc::result_out_of_range};
  value = number;
  return {stop, std::errc()};
}

}  // namespace onnxray::platform

_LIBCPP_BEGIN_NAMESPACE_STD

#if _LIBCPP_VERSION < 200000
inline from_chars_result from_chars(const char* first, const char* last, float& value,
                                    chars_format format = chars_format::general) {
  return onnxray::platform::read_real(first, last, value, format, strtof);
}

inline from_chars_result from_chars(const char* first, const char* last, double& value,
                                    chars_format format = chars_format::general) {
  return onnxray::platform::read_real(first, last, value, format, strtod);
}
#endif

inline from_chars_result from_chars(const char* first, const char* last, long double& value,
                                    chars_format format = chars_format::general) {
  return onnxray::platform::read_real(first, last, value, format, strtold);
}

_LIBCPP_END_NAMESPACE_STD
