// An instance has one thread, no terminal, and no other programs.

#include "onnxray/platform.h"
#include "platform/program.h"

namespace onnxray::platform {

void after_fork(void (* /*hook*/)()) {}

bool is_main_thread() { return true; }

bool is_terminal(Stream /*stream*/) { return false; }

size_t terminal_columns() { return 0; }

bool is_standard_output(const std::string& /*path*/) { return false; }

void set_up_process() {}

// NOLINTNEXTLINE(performance-unnecessary-value-param): other systems use it
std::optional<ProgramResult> run_program(const std::string& /*name*/, std::string /*argument*/,
                                         std::string_view /*input*/, int /*most_seconds*/) {
  return std::nullopt;
}

}  // namespace onnxray::platform
