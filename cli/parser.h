#pragma once

#include <optional>

#include "command.h"

namespace onnxray::cli {

struct Invocation {
  const Command* command;
  Arguments arguments;
};

/// What the command line asks for; nothing if that was help or the version, which has been printed.
/// Throws UsageError.
std::optional<Invocation> parse_command_line(const std::vector<Command>& commands, int argc, const char* const* argv);

}  // namespace onnxray::cli
