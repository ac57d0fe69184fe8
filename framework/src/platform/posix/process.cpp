// This process: its threads, signals and standard streams.

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "onnxray/platform.h"

namespace onnxray::platform {
namespace {

/// The system's answer to reading a mapped page that its file no longer has.
void on_bus_error(int number, siginfo_t* cause, void* /*context*/) {
  if (cause->si_code != BUS_ADRERR) return static_cast<void>(std::raise(number));
  constexpr std::string_view message = "error: a file in use, such as the model's, was cut short or cannot be read\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

}  // namespace

void after_fork(void (*hook)()) { pthread_atfork(nullptr, nullptr, hook); }

bool is_main_thread() {
#ifdef __APPLE__
  return pthread_main_np() != 0;
#else
  return syscall(SYS_gettid) == getpid();
#endif
}

bool is_terminal(Stream stream) { return isatty(stream == Stream::Output ? STDOUT_FILENO : STDERR_FILENO) != 0; }

size_t terminal_columns() {
  winsize size = {};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool is_standard_output(const std::string& path) {
  struct stat file = {};
  struct stat output = {};
  return stat(path.c_str(), &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 && file.st_dev == output.st_dev &&
         file.st_ino == output.st_ino;
}

void set_up_process() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction action = {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGBUS, &action, nullptr);
  // An OpenCL driver would take a relative path, which is invalid, and load its cache from the working directory.
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs yet
  const char* cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home != nullptr && cache_home[0] != '/') unsetenv("XDG_CACHE_HOME");
  // Without this folder, Mesa's Vulkan layer that sorts devices by the display prints errors as it looks for one.
  if (std::getenv("XDG_RUNTIME_DIR") == nullptr && std::getenv("MESA_VK_DEVICE_SELECT") == nullptr)
    setenv("NODEVICE_SELECT", "1", 0);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace onnxray::platform
