// This process: its threads and standard streams.

#include <fcntl.h>
#include <io.h>

#include <cstdio>
#include <cstdlib>

#include "onnxray/platform.h"
#include "platform/windows/system.h"

namespace onnxray::platform {
namespace {

HANDLE handle_of(Stream stream) {
  return GetStdHandle(stream == Stream::Output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
}

/// Windows has no main thread. That which loads the library is the nearest thing.
const DWORD first_thread = GetCurrentThreadId();

}  // namespace

void after_fork(void (* /*hook*/)()) {}  // there is no fork

bool is_main_thread() { return GetCurrentThreadId() == first_thread; }

bool is_terminal(Stream stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

size_t terminal_columns() {
  CONSOLE_SCREEN_BUFFER_INFO screen = {};
  if (GetConsoleScreenBufferInfo(handle_of(Stream::Output), &screen) == 0) return 0;
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

bool is_standard_output(const std::string& path) {
  if (path == "/dev/stdout") return true;
  const auto output = io::Descriptor::open_to_read("/dev/stdout").status();
  const auto file = io::FileVersion::at(windows::wide(path));
  return output && output->kind == io::FileStatus::Kind::Regular && file && file->is_same_file(output->version);
}

void set_up_process() {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (const Stream stream : {Stream::Output, Stream::Errors}) {
    DWORD mode = 0;
    if (GetConsoleMode(handle_of(stream), &mode) != 0) {
      SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
  }
  // The console outlives the process.
  static const UINT code_page = GetConsoleOutputCP();
  if (SetConsoleOutputCP(CP_UTF8) != 0) std::atexit([] { SetConsoleOutputCP(code_page); });
}

}  // namespace onnxray::platform
