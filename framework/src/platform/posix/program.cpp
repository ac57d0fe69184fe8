#include "platform/program.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <sstream>
#include <system_error>

#include "onnxray/diagnostics.h"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it

namespace onnxray::platform {
namespace {

[[noreturn]] void fail_to_run(int code) { throw Error("it cannot be run: " + std::generic_category().message(code)); }

/// Skips the entries of the PATH that stand for the working directory or a folder in it: the empty and relative ones.
std::optional<std::string> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string program = (std::filesystem::path(folder) / name).string();
    std::error_code absent;
    if (folder.starts_with('/') && std::filesystem::is_regular_file(program, absent) &&
        access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return std::nullopt;
}

/// A nameless file. Unlike a pipe, it never makes its writer wait for the reader.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view content = "") : file_(std::tmpfile(), &std::fclose) {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      fail_to_run(errno);
    }
  }

  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

  [[nodiscard]] std::string content() const {
    std::string text;
    std::array<char, 1 << 16> block{};
    while (true) {
      const ssize_t count = pread(descriptor(), block.data(), block.size(), static_cast<off_t>(text.size()));
      if (count < 0) fail_to_run(errno);
      if (count == 0) return text;
      text.append(block.data(), count);
    }
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace

std::optional<ProgramResult> run_program(const std::string& name, std::string argument, std::string_view input,
                                         int most_seconds) {
  std::optional<std::string> program = find_program(name);
  if (!program) return std::nullopt;
  const ScratchFile source(input);
  const ScratchFile output;
  const ScratchFile messages;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, source.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  std::string shell = "/bin/sh";
  std::string option = "-c";
  std::string script = "ulimit -t " + std::to_string(most_seconds) + R"( 2>/dev/null; exec "$0" "$1")";
  const std::array<char*, 6> words = {shell.data(),    option.data(),   script.data(),
                                      program->data(), argument.data(), nullptr};
  pid_t child = 0;
  const int failure = posix_spawn(&child, shell.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail_to_run(failure);

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_to_run(errno);
  }
  using enum ProgramResult::Ending;
  const bool is_killed = WIFSIGNALED(status) && (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGXCPU);
  return ProgramResult{is_killed ? TimedOut : status != 0 ? Failed : Done, output.content(), messages.content()};
}

}  // namespace onnxray::platform
