#include "platform/file.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/windows/system.h"

namespace onnxray::io {
namespace {

using windows::handle_of;

constexpr size_t most_at_once = size_t{1} << 30U;

/// A folder too.
Descriptor open_existing(const wchar_t* path, DWORD access) {
  return Descriptor(windows::number_of(
      CreateFileW(path, access, windows::share_all, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr)));
}

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32U | low; }

}  // namespace

std::optional<FileVersion> FileVersion::at(const std::filesystem::path& path) {
  const std::optional<FileStatus> status = open_existing(path.c_str(), FILE_READ_ATTRIBUTES).status();
  return status ? std::optional(status->version) : std::nullopt;
}

Descriptor Descriptor::open_to_read(const std::string& path) {
  if (HANDLE stream = windows::open_standard_stream(path)) return Descriptor(windows::number_of(stream));
  return open_existing(windows::wide(path).c_str(), GENERIC_READ);
}

bool Descriptor::reset(Number number) {
  const bool is_closed = !is_open() || CloseHandle(handle_of(*this)) != 0;
  number_ = number;
  return is_closed;
}

std::optional<FileStatus> Descriptor::status() const {
  using enum FileStatus::Kind;
  if (!is_open()) return std::nullopt;
  if (const DWORD type = GetFileType(handle_of(*this)); type != FILE_TYPE_DISK) {
    DWORD mode = 0;
    return FileStatus{type == FILE_TYPE_PIPE || GetConsoleMode(handle_of(*this), &mode) != 0 ? Stream : Device, {}};
  }
  BY_HANDLE_FILE_INFORMATION file = {};
  if (GetFileInformationByHandle(handle_of(*this), &file) == 0) return std::nullopt;
  constexpr int64_t ticks_per_second = 10'000'000;
  const auto ticks =
      static_cast<int64_t>(joined(file.ftLastWriteTime.dwHighDateTime, file.ftLastWriteTime.dwLowDateTime));
  return FileStatus{(file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Folder : Regular,
                    {file.dwVolumeSerialNumber,
                     joined(file.nFileIndexHigh, file.nFileIndexLow),
                     static_cast<int64_t>(joined(file.nFileSizeHigh, file.nFileSizeLow)),
                     {ticks / ticks_per_second, ticks % ticks_per_second * 100}}};
}

int64_t Descriptor::read(std::span<char> buffer) const {
  DWORD count = 0;
  const auto wanted = static_cast<DWORD>(std::min(buffer.size(), most_at_once));
  if (ReadFile(handle_of(*this), buffer.data(), wanted, &count, nullptr) != 0) return count;
  return GetLastError() == ERROR_BROKEN_PIPE ? 0 : -1;
}

bool Descriptor::write_all(std::string_view bytes) const {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto wanted = static_cast<DWORD>(std::min(bytes.size(), most_at_once));
    if (WriteFile(handle_of(*this), bytes.data(), wanted, &count, nullptr) == 0) return false;
  }
  return true;
}

size_t Descriptor::write_some(std::span<const std::string_view> parts) const {
  constexpr size_t most_joined = size_t{4} << 20U;
  std::string bytes;
  for (size_t i = 0; i < parts.size() && bytes.size() < most_joined; ++i) bytes += parts[i];
  DWORD count = 0;
  WriteFile(handle_of(*this), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr);
  return count;
}

bool Descriptor::skip(int64_t bytes) const {
  LARGE_INTEGER distance;
  distance.QuadPart = bytes;
  return SetFilePointerEx(handle_of(*this), distance, nullptr, FILE_CURRENT) != 0;
}

bool Descriptor::flush() const { return FlushFileBuffers(handle_of(*this)) != 0; }

Error system_failure(const std::string& path, std::string_view action) {
  const DWORD code = GetLastError();
  return {path, fmt::format("cannot {}: {}", action, windows::reason_of(code))};
}

bool is_readable(const std::string& path) { return Descriptor::open_to_read(path).is_open(); }

std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& failure) {
  const Descriptor file = open_existing(path.c_str(), FILE_READ_ATTRIBUTES);
  constexpr DWORD longest = 32768;
  std::wstring name(longest, L'\0');
  name.resize(file.is_open() ? GetFinalPathNameByHandleW(handle_of(file), name.data(), longest, 0) : 0);
  failure =
      name.empty() ? std::error_code(static_cast<int>(GetLastError()), std::system_category()) : std::error_code();
  // With these prefixes, `/` and `..` in what is appended would be taken literally.
  if (name.starts_with(LR"(\\?\UNC\)")) return name.erase(2, 6);
  return name.starts_with(LR"(\\?\)") ? name.substr(4) : name;
}

}  // namespace onnxray::io
