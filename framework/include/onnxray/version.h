#pragma once

// What a plugin and its host must agree on.

#include <cstdint>
#include <version>

// NOLINTBEGIN(modernize-macro-to-enum): these are joined into one literal, and the build reads the first two
#define ONNXRAY_VERSION "0.2.0"
/// Changes whenever programs and plugins must be rebuilt. It is also the library's SOVERSION.
#define ONNXRAY_ABI 2
// NOLINTEND(modernize-macro-to-enum)

#define ONNXRAY_QUOTE(token) #token
#define ONNXRAY_TEXT(macro) ONNXRAY_QUOTE(macro)

#if defined(_MSC_VER)
#define ONNXRAY_COMPILER_ABI "the MSVC ABI"
#else
#define ONNXRAY_COMPILER_ABI "the Itanium ABI"
#endif

#if defined(_LIBCPP_VERSION)
#define ONNXRAY_STANDARD_LIBRARY "libc++ ABI " ONNXRAY_TEXT(_LIBCPP_ABI_VERSION)
#elif defined(_MSVC_STL_VERSION)
#define ONNXRAY_STANDARD_LIBRARY "the MSVC library with _ITERATOR_DEBUG_LEVEL=" ONNXRAY_TEXT(_ITERATOR_DEBUG_LEVEL)
#elif defined(_GLIBCXX_DEBUG)
#define ONNXRAY_STANDARD_LIBRARY \
  "libstdc++ with _GLIBCXX_DEBUG and _GLIBCXX_USE_CXX11_ABI=" ONNXRAY_TEXT(_GLIBCXX_USE_CXX11_ABI)
#else
#define ONNXRAY_STANDARD_LIBRARY "libstdc++ with _GLIBCXX_USE_CXX11_ABI=" ONNXRAY_TEXT(_GLIBCXX_USE_CXX11_ABI)
#endif

#define ONNXRAY_FINGERPRINT_START "built for onnxray "
/// Each plugin carries this text. The loader refuses one whose text is not its own.
#define ONNXRAY_FINGERPRINT                                                                                     \
  ONNXRAY_FINGERPRINT_START ONNXRAY_VERSION " (interface " ONNXRAY_TEXT(ONNXRAY_ABI) "), " ONNXRAY_COMPILER_ABI \
                                                                                     " and " ONNXRAY_STANDARD_LIBRARY

namespace onnxray {

inline constexpr uint32_t plugin_abi = ONNXRAY_ABI;

}  // namespace onnxray
