#include "platform/program.h"

#include <array>
#include <cstdlib>
#include <sstream>

#include "platform/windows/system.h"

namespace onnxray::platform {
namespace {

[[noreturn]] void fail_to_run() { throw Error("it cannot be run: " + windows::reason_of(GetLastError())); }

/// Windows's own search would start in the working directory.
std::optional<std::filesystem::path> find_program(const std::string& name) {
  const wchar_t* path = _wgetenv(L"PATH");
  std::wistringstream folders(path != nullptr ? path : L"");
  for (std::wstring folder; std::getline(folders, folder, L';');) {
    std::erase(folder, L'"');
    std::filesystem::path program = std::filesystem::path(folder) / (name + ".exe");
    std::error_code absent;
    if (program.is_absolute() && std::filesystem::is_regular_file(program, absent)) return program;
  }
  return std::nullopt;
}

/// A file that vanishes, for a child to inherit. Unlike a pipe, it never makes its writer wait for the reader.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view content = "") {
    std::array<wchar_t, MAX_PATH> name = {};
    if (GetTempFileNameW(std::filesystem::temp_directory_path().c_str(), L"onx", 0, name.data()) == 0) fail_to_run();
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
    file_.reset(windows::number_of(CreateFileW(name.data(), GENERIC_READ | GENERIC_WRITE, windows::share_all,
                                               &inherited, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE, nullptr)));
    if (!file_.is_open() || !file_.write_all(content)) fail_to_run();
    rewind();
  }

  [[nodiscard]] HANDLE handle() const { return windows::handle_of(file_); }

  [[nodiscard]] std::string content() const {
    rewind();
    std::string text;
    std::array<char, 1 << 16> block{};
    while (true) {
      const int64_t count = file_.read(block);
      if (count < 0) fail_to_run();
      if (count == 0) return text;
      text.append(block.data(), count);
    }
  }

 private:
  void rewind() const { SetFilePointer(handle(), 0, nullptr, FILE_BEGIN); }

  io::Descriptor file_;
};

}  // namespace

std::optional<ProgramResult> run_program(const std::string& name, std::string argument, std::string_view input,
                                         int most_seconds) {
  const std::optional<std::filesystem::path> program = find_program(name);
  if (!program) return std::nullopt;
  const ScratchFile source(input);
  const ScratchFile output;
  const ScratchFile messages;
  STARTUPINFOW start = {};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = source.handle();
  start.hStdOutput = output.handle();
  start.hStdError = messages.handle();
  std::wstring line = windows::wide(name + ' ' + std::move(argument));
  PROCESS_INFORMATION child = {};
  if (CreateProcessW(program->c_str(), line.data(), nullptr, nullptr, TRUE, CREATE_NO_WINDOW, nullptr, nullptr, &start,
                     &child) == 0) {
    fail_to_run();
  }
  const io::Descriptor process(windows::number_of(child.hProcess));
  const io::Descriptor thread(windows::number_of(child.hThread));

  using enum ProgramResult::Ending;
  if (WaitForSingleObject(child.hProcess, most_seconds * 1000) != WAIT_OBJECT_0) {
    TerminateProcess(child.hProcess, 1);
    return ProgramResult{TimedOut, "", ""};
  }
  DWORD status = 1;
  GetExitCodeProcess(child.hProcess, &status);
  return ProgramResult{status != 0 ? Failed : Done, output.content(), messages.content()};
}

}  // namespace onnxray::platform
