#include "platform/mapped_file.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <system_error>

#include "onnxray/files.h"

namespace onnxray {
namespace io {
namespace {

constexpr int64_t smallest_mapped_file = int64_t{256} << 10U;
/// A stream may have no end. No message that protobuf wrote is longer than this.
constexpr size_t longest_stream = size_t{1} << 31U;

const std::string& checked_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw Error(path, "a path cannot have a null character");
  return path;
}

struct InputFile {
  explicit InputFile(const std::string& path) : path(path), file(Descriptor::open_to_read(checked_path(path))) {
    const std::optional<FileStatus> found = file.is_open() ? file.status() : std::nullopt;
    if (!found) throw system_failure(path, "open the file");
    status = *found;
    if (status.kind == FileStatus::Kind::Folder) throw Error(path, "this is a folder, not a file");
    if (status.version.size >= std::numeric_limits<ptrdiff_t>::max()) {
      throw Error(path, "the file is too large for a program of 32 bits");
    }
  }

  [[nodiscard]] bool is_regular() const { return status.kind == FileStatus::Kind::Regular; }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(status.version.size); }

  [[nodiscard]] std::string read() const {
    std::string content(size() + 1, '\0');
    for (size_t used = 0;;) {
      if (used == content.size()) content.resize(std::max(2 * used, size_t{4096}));
      const int64_t count = file.read(std::span(content).subspan(used));
      if (count < 0) throw system_failure(path, "read the file");
      if (count == 0) return content.resize(used), content;
      used += count;
      if (status.kind == FileStatus::Kind::Device) throw Error(path, "this is a device, not a file");
      if (!is_regular() && used >= longest_stream) throw Error(path, "the stream is longer than 2 GiB");
    }
  }

  const std::string& path;
  Descriptor file;
  FileStatus status = {};
};

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path) {
  const InputFile input(path);
  const bool is_read = !input.is_regular() || input.size() < smallest_mapped_file;
  auto file = std::make_shared<MappedFile>(is_read ? input.read() : std::string());
  file->version_ = input.status.version;
  if (is_read) return file;
  std::error_code ignored;
  file->path_ = std::filesystem::absolute(path, ignored).string();
  file->map(input.file, input.size());
  file->is_mapped_ = true;
  return file;
}

#ifndef __EMSCRIPTEN__
std::shared_ptr<const MappedFile> MappedFile::open_model(const std::string& path) { return open(path); }

std::shared_ptr<const MappedFile> MappedFile::open_data(const std::string& path) { return open(path); }

uint64_t MappedFile::size() const { return bytes_.size(); }

std::string_view MappedFile::part(uint64_t offset, uint64_t count) const { return bytes_.substr(offset, count); }

std::string MappedFile::copy(uint64_t offset, size_t count) const { return std::string(part(offset, count)); }

void MappedFile::require(std::string_view /*part*/) const {}
#endif

void MappedFile::check() const {
  const std::optional<FileVersion> now = is_owned_ ? std::nullopt : FileVersion::at(path_);
  if (now && now->is_same_file(version_) && *now != version_) {
    throw Error(path_, "the file was overwritten while the model was in use; load it again");
  }
}

}  // namespace io

std::string read_file(const std::string& path) { return io::InputFile(path).read(); }

}  // namespace onnxray
