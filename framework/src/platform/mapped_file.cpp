#include "platform/mapped_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "onnxray/files.h"
#include "platform/private_copy.h"

namespace onnxray {
namespace io {
namespace {

constexpr off_t smallest_mapped_file = off_t{256} << 10U;
/// A stream may have no end. No message that protobuf wrote is longer than this.
constexpr size_t longest_stream = size_t{1} << 31U;

FileVersion version_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

struct InputFile {
  explicit InputFile(const std::string& path) : path(path) {
    if (path.find('\0') != std::string::npos) throw Error(path, "a path cannot have a null character");
    file.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.is_open() || fstat(file.get(), &status) != 0) throw system_failure(path, "open the file");
    if (S_ISDIR(status.st_mode)) throw Error(path, "this is a folder, not a file");
    if ((S_ISCHR(status.st_mode) && isatty(file.get()) == 0) || S_ISBLK(status.st_mode)) is_device = true;
  }

  [[nodiscard]] std::string read() const {
    std::string content(status.st_size + 1, '\0');
    for (size_t used = 0;;) {
      if (used == content.size()) content.resize(std::max(2 * used, size_t{4096}));
      const ssize_t count = ::read(file.get(), &content[used], content.size() - used);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw system_failure(path, "read the file");
      if (count == 0) return content.resize(used), content;
      used += count;
      if (is_device) throw Error(path, "this is a device, not a file");
      if (!S_ISREG(status.st_mode) && used >= longest_stream) throw Error(path, "the stream is longer than 2 GiB");
    }
  }

  const std::string& path;
  Descriptor file;
  struct stat status = {};
  bool is_device = false;
};

}  // namespace

bool Descriptor::reset(int number) {
  const int old = std::exchange(number_, number);
  return old < 0 || ::close(old) == 0;
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

std::optional<FileVersion> FileVersion::at(const std::string& path) {
  struct stat status = {};
  return stat(path.c_str(), &status) == 0 ? std::optional(version_of(status)) : std::nullopt;
}

Error system_failure(const std::string& path, std::string_view action) {
  const int code = errno;
  return {path, fmt::format("cannot {}: {}", action, std::generic_category().message(code))};
}

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path) {
  const InputFile input(path);
  const off_t size = input.status.st_size;
  const bool is_read = !S_ISREG(input.status.st_mode) || size < smallest_mapped_file;
  auto file = std::make_shared<MappedFile>(is_read ? input.read() : std::string());
  file->version_ = version_of(input.status);
  if (is_read) return file;
  std::error_code ignored;
  file->path_ = std::filesystem::absolute(path, ignored);
  const void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, input.file.get(), 0);
  if (address == MAP_FAILED) throw system_failure(path, "map the file");
  file->bytes_ = {static_cast<const char*>(address), static_cast<size_t>(size)};
  file->is_mapped_ = true;
  file->is_owned_ = false;
  return file;
}

MappedFile::~MappedFile() {
  if (is_mapped_) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::check() const {
  const std::optional<FileVersion> now = is_owned_ ? std::nullopt : FileVersion::at(path_);
  if (now && now->is_same_file(version_) && *now != version_) {
    throw Error(path_, "the file was overwritten while the model was in use; load it again");
  }
}

void MappedFile::own() const {
  const std::lock_guard lock(owning_);
  if (is_owned_) return;
  check();
  remap_to_private_copy(*this);
  is_owned_ = true;
}

void MappedFile::fetch([[maybe_unused]] std::string_view part) const {
#ifdef MADV_POPULATE_READ
  advise(part, MADV_POPULATE_READ);
#endif
}

void MappedFile::evict(std::string_view part) const { advise(part, MADV_DONTNEED); }

void MappedFile::advise(std::string_view part, int advice) const {
  if (!is_mapped_) return;
  const size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, advice);
}

}  // namespace io

std::string read_file(const std::string& path) { return io::InputFile(path).read(); }

}  // namespace onnxray
