#include "platform/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <vector>

namespace onnxray::io {
namespace {

FileVersion version_of(const struct stat& status) {
#ifdef __APPLE__
  const timespec& modified = status.st_mtimespec;
#else
  const timespec& modified = status.st_mtim;
#endif
  return {static_cast<uint64_t>(status.st_dev), status.st_ino, status.st_size, {modified.tv_sec, modified.tv_nsec}};
}

/// macOS refuses to move more in one call.
constexpr size_t most_at_once = size_t{1} << 30U;

}  // namespace

std::optional<FileVersion> FileVersion::at(const std::filesystem::path& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? std::optional(version_of(status)) : std::nullopt;
}

Descriptor Descriptor::open_to_read(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

bool Descriptor::reset(Number number) {
  const int old = std::exchange(number_, number);
  return old < 0 || ::close(old) == 0;
}

std::optional<FileStatus> Descriptor::status() const {
  using enum FileStatus::Kind;
  struct stat status = {};
  if (fstat(number_, &status) != 0) return std::nullopt;
  const bool is_device = (S_ISCHR(status.st_mode) && isatty(number_) == 0) || S_ISBLK(status.st_mode);
  const auto kind = S_ISREG(status.st_mode) ? Regular : S_ISDIR(status.st_mode) ? Folder : is_device ? Device : Stream;
  return FileStatus{kind, version_of(status)};
}

int64_t Descriptor::read(std::span<char> buffer) const {
  while (true) {
    const ssize_t count = ::read(number_, buffer.data(), std::min(buffer.size(), most_at_once));
    if (count >= 0 || errno != EINTR) return count;
  }
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), std::min(bytes.size(), most_at_once));
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

size_t Descriptor::write_some(std::span<const std::string_view> parts) const {
  std::vector<iovec> batch;
  for (const std::string_view part : parts) batch.push_back({const_cast<char*>(part.data()), part.size()});
  return std::max<ssize_t>(writev(number_, batch.data(), static_cast<int>(batch.size())), 0);
}

bool Descriptor::skip(int64_t bytes) const { return lseek(number_, bytes, SEEK_CUR) >= 0; }

bool Descriptor::flush() const { return fsync(number_) == 0; }

Error system_failure(const std::string& path, std::string_view action) {
  const int code = errno;
  return {path, fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& failure) {
  return std::filesystem::canonical(path, failure);
}

}  // namespace onnxray::io
