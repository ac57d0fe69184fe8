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
  commands.push_back(analyze_command());
  commands.push_back(info_command());
  commands.push_back(why_command());
  commands.push_back(define_command());
  commands.push_back(plan_command());
  commands.push_back(cost_command());
  commands.push_back(prepare_command());
  commands.push_back(extract_command());
  commands.push_back(diff_command());
  commands.push_back(report_command());
  commands.push_back(run_command());
  commands.push_back(verify_command());
  commands.push_back(check_command());
  commands.push_back(precision_command());
  commands.push_back(depends_command());
  commands.push_back(plugins_command());
  commands.push_back(ops_command());
  commands.push_back(devices_command());
  commands.push_back(completion_command());
  return commands;
}

}  // namespace onnxray::cli
