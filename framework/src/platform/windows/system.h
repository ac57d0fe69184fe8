#pragma once

// Windows's own API, and what its users here share.

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <filesystem>
#include <string>

#include "platform/file.h"

namespace onnxray::windows {

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number
inline HANDLE handle_of(const io::Descriptor& file) { return reinterpret_cast<HANDLE>(file.get()); }
inline intptr_t number_of(HANDLE handle) { return handle == nullptr ? -1 : reinterpret_cast<intptr_t>(handle); }

/// From and to UTF-8. What is invalid becomes U+FFFD.
std::wstring wide(std::string_view text);
std::string narrow(std::wstring_view text);
/// The system's words for an error code.
std::string reason_of(DWORD code);
/// A copy of the handle that `/dev/stdin`, `/dev/stdout` or `/dev/stderr` stands for. Null for other paths.
HANDLE open_standard_stream(std::string_view path);

}  // namespace onnxray::windows
