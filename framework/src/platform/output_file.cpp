#include "platform/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "onnxray/files.h"
#include "onnxray/stop.h"

namespace onnxray {
namespace io {
namespace {

constexpr size_t chunk_bytes = size_t{4} << 20U;
constexpr mode_t new_file_mode = 0666;

std::string folder_of(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

/// These stand for whatever was opened, which may be a regular file.
bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

bool is_all_zeros(std::string_view bytes) { return bytes[0] == 0 && bytes.starts_with(bytes.substr(1)); }

}  // namespace

template <class Create> void OutputFile::take_temporary_name(const Create& create) {
  for (size_t attempt = 0;; ++attempt) {
    std::string name = fmt::format("{}/.onnxray-{}-{}.tmp", folder_of(path_), getpid(), attempt);
    if (create(name.c_str())) {
      temporary_ = std::move(name);
      return;
    }
    if (errno != EEXIST) throw system_failure(path_, "write the file");
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw Error("the file to write needs a name");
  if (path_.find('\0') != std::string::npos) throw Error(path_, "a path cannot have a null character");
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) throw Error(path_, "this is a folder, not a file");
  is_stream_ = exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path_));
  if (is_stream_) {
    file_.reset(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file_.is_open()) throw system_failure(path_, "write the file");
    return;
  }
#ifdef O_TMPFILE
  // A file without a name vanishes even if the process is killed. It can be given one only through /proc.
  if (access("/proc/self/fd", F_OK) == 0) {
    file_.reset(::open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode));
  }
#endif
  if (!file_.is_open()) {
    take_temporary_name([&](const char* name) {
      file_.reset(::open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode));
      return file_.is_open();
    });
  }
  if (exists) fchmod(file_.get(), old.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(const Piece& piece) {
  for (size_t done = 0; done < piece.bytes.size(); done += chunk_bytes) {
    check_stop();
    const std::string_view chunk = piece.bytes.substr(done, chunk_bytes);
    if (piece.file != nullptr) piece.file->fetch(chunk);
    // Zeros become a hole, so that a sparse file stays one. The last byte is written, to give the file its length.
    const bool is_hole = !is_stream_ && chunk.size() == chunk_bytes && is_all_zeros(chunk) &&
                         lseek(file_.get(), chunk_bytes - 1, SEEK_CUR) >= 0;
    if (!file_.write_all(is_hole ? chunk.substr(0, 1) : chunk)) throw system_failure(path_, "write the file");
    if (piece.file != nullptr) piece.file->evict(chunk);
  }
  size_ += piece.bytes.size();
}

void OutputFile::write_each(std::span<const Piece> pieces) {
  // Pieces of a large file go one by one, so that each leaves memory again.
  const auto is_light = [](const Piece& piece) {
    return piece.file == nullptr || piece.file->bytes().size() <= 4 * chunk_bytes;
  };
  while (!pieces.empty()) {
    std::vector<iovec> batch;
    for (const Piece& piece : pieces.first(std::min<size_t>(pieces.size(), IOV_MAX))) {
      if (!is_light(piece) || piece.bytes.size() > chunk_bytes) break;
      batch.push_back({const_cast<char*>(piece.bytes.data()), piece.bytes.size()});
    }
    size_t written =
        std::max<ssize_t>(batch.empty() ? 0 : writev(file_.get(), batch.data(), static_cast<int>(batch.size())), 0);
    size_ += written;
    for (; !pieces.empty() && written >= pieces[0].bytes.size(); pieces = pieces.subspan(1))
      written -= pieces[0].bytes.size();
    if (pieces.empty()) break;
    // This also meets, and reports, whatever stopped the batch.
    write({pieces[0].bytes.substr(written), pieces[0].file});
    pieces = pieces.subspan(1);
  }
}

void OutputFile::flush() {
  if (!is_stream_ && fsync(file_.get()) != 0) throw system_failure(path_, "write the file");
}

void OutputFile::close_under_temporary_name() {
  if (!is_stream_ && temporary_.empty()) {
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.get());
    take_temporary_name(
        [&](const char* name) { return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0; });
  }
  if (!file_.reset()) throw system_failure(path_, "write the file");
}

void OutputFile::commit() {
  close_under_temporary_name();
  if (!is_stream_ && rename(temporary_.c_str(), path_.c_str()) != 0) throw system_failure(path_, "write the file");
  temporary_.clear();
}

void OutputFile::commit_as_new() {
  close_under_temporary_name();
  if (link(temporary_.c_str(), path_.c_str()) == 0) return;
  // Some file systems have no links.
  if (errno == EEXIST || rename(temporary_.c_str(), path_.c_str()) != 0) throw system_failure(path_, "write the file");
  temporary_.clear();
}

}  // namespace io

void write_file(const std::string& path, std::string_view bytes) {
  io::OutputFile file(path);
  file.write({bytes});
  file.commit();
}

}  // namespace onnxray
