#pragma once

#include "command.h"

namespace onnxray::cli {

Command analyze_command();
Command info_command();
Command why_command();
Command define_command();
Command plan_command();
Command cost_command();
Command prepare_command();
Command extract_command();
Command diff_command();
Command report_command();
Command run_command();
Command verify_command();
Command check_command();
Command precision_command();
Command depends_command();
Command plugins_command();
Command ops_command();
Command devices_command();
Command completion_command();

/// In the order of the help text.
inline std::vector<Command> all_commands() {
  std::vector<Command> commands;
  const auto add = [&](const char* heading, std::initializer_list<Command (*)()> makers) {
    for (const auto make : makers) commands.emplace_back(make()).heading = heading;
  };
  add("Understand a model", {info_command, analyze_command, why_command, report_command, depends_command});
  add("Find what it needs", {plan_command, cost_command, precision_command, check_command});
  add("Change it", {prepare_command, extract_command});
  add("Run and test it", {run_command, verify_command, diff_command});
  add("Extend and set up onnxray", {define_command, ops_command, plugins_command, devices_command, completion_command});
  return commands;
}

}  // namespace onnxray::cli
