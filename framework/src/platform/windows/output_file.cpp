#include "platform/output_file.h"

#include <fmt/core.h>

#include <atomic>

#include "platform/windows/system.h"

namespace onnxray::io {
namespace {

using windows::wide;

std::string temporary_name_beside(const std::string& path) {
  static std::atomic<uint64_t> count = 0;
  const std::string name = fmt::format(".onnxray-{}-{}.tmp", GetCurrentProcessId(), count++);
  return windows::narrow(std::filesystem::path(wide(path)).replace_filename(name).native());
}

/// A file that is marked vanishes even if the process is killed.
bool mark_for_deletion(const Descriptor& file, bool is_marked) {
  FILE_DISPOSITION_INFO mark = {static_cast<BOOLEAN>(is_marked)};
  return SetFileInformationByHandle(windows::handle_of(file), FileDispositionInfo, &mark, sizeof mark) != 0;
}

/// Unlike DeleteFile, this takes a file that is mapped. It goes when its last user has closed it.
void delete_when_closed(const std::wstring& path) {
  const Descriptor file(windows::number_of(CreateFileW(path.c_str(), DELETE, windows::share_all, nullptr, OPEN_EXISTING,
                                                       FILE_FLAG_DELETE_ON_CLOSE, nullptr)));
}

}  // namespace

void OutputFile::open() {
  const auto create = [&](const std::string& name, DWORD access, DWORD disposition) {
    file_.reset(windows::number_of(CreateFileW(wide(name).c_str(), access, windows::share_all, nullptr, disposition,
                                               FILE_ATTRIBUTE_NORMAL, nullptr)));
    return file_.is_open();
  };
  file_.reset(windows::number_of(windows::open_standard_stream(path_)));
  // The full name of a device or pipe, as NUL, starts so.
  std::error_code ignored;
  is_stream_ = file_.is_open() || std::filesystem::absolute(wide(path_), ignored).native().starts_with(LR"(\\.\)");
  if (is_stream_) {
    if (!file_.is_open() && !create(path_, GENERIC_WRITE, OPEN_EXISTING)) throw system_failure(path_, "write the file");
    return;
  }
  std::string name = temporary_name_beside(path_);
  while (!create(name, GENERIC_WRITE | DELETE, CREATE_NEW)) {
    if (GetLastError() != ERROR_FILE_EXISTS) throw system_failure(path_, "write the file");
    name = temporary_name_beside(path_);
  }
  temporary_ = std::move(name);
  mark_for_deletion(file_, true);
}

OutputFile::~OutputFile() {
  file_.reset();
  if (!temporary_.empty()) DeleteFileW(wide(temporary_).c_str());
}

void OutputFile::close_under_temporary_name() {
  if (!is_stream_) mark_for_deletion(file_, false);
  if (!file_.reset()) throw system_failure(path_, "write the file");
}

void OutputFile::commit() {
  close_under_temporary_name();
  if (is_stream_) return;
  const std::wstring target = wide(path_);
  const std::wstring source = wide(temporary_);
  const DWORD attributes = GetFileAttributesW(target.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES || (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
    if (MoveFileExW(source.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING) == 0) {
      throw system_failure(path_, "write the file");
    }
  } else {
    // A file that is open can be renamed, but not overwritten. ReplaceFile also passes on its access rights.
    const std::wstring old = wide(temporary_name_beside(path_));
    const DWORD flags = REPLACEFILE_IGNORE_MERGE_ERRORS;
    if (ReplaceFileW(target.c_str(), source.c_str(), old.c_str(), flags, nullptr, nullptr) == 0) {
      const DWORD cause = GetLastError();
      MoveFileExW(old.c_str(), target.c_str(), 0);
      SetLastError(cause);
      throw system_failure(path_, "write the file");
    }
    delete_when_closed(old);
  }
  temporary_.clear();
}

void OutputFile::commit_as_new() {
  close_under_temporary_name();
  if (MoveFileExW(wide(temporary_).c_str(), wide(path_).c_str(), 0) == 0) throw system_failure(path_, "write the file");
  temporary_.clear();
}

}  // namespace onnxray::io
