#include "platform/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace onnxray::io {
namespace {

constexpr mode_t new_file_mode = 0666;

std::string folder_of(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

/// These stand for whatever was opened, which may be a regular file.
bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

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

void OutputFile::open() {
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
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
  if (exists) fchmod(file_.get(), old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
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

}  // namespace onnxray::io
