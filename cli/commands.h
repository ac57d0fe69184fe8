#pragma once

#include "command.h"

namespace onnxray::cli {

Command analyze_command();

/// In the order of the help text.
inline std::vector<Command> all_commands() {
  std::vector<Command> commands;
  commands.push_back(analyze_command());
  return commands;
}

}  // namespace onnxray::cli
