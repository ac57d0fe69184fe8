#include <filesystem>

#include "commands.h"
#include "onnxray/files.h"
#include "onnxray/tools/draft.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int run_define(const Arguments& arguments) {
  const std::string path = arguments.text("--output");
  reserve_output_for(path);
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent) && std::filesystem::file_size(path, absent) > 0)
    throw Error(path, "it exists, and may hold your definitions; choose another name");
  const Workspace& workspace = open_workspace(arguments);
  AnalysisSettings settings = workspace.pipeline.settings;
  settings.options["shape"]["unknown_operators"] = std::string("warn");
  Analyses analyses(workspace.registry, workspace.model, settings);
  const std::optional<std::string> draft = draft_operator_file(analyses);
  if (!draft) {
    print_warnings({{"", "every operator of the model is known, so there is nothing to define"}});
  } else if (arguments.has("--output")) {
    write_file(path, *draft);
    print_line("wrote " + printable(path) +
               "; fill in the outputs, and give it with --operators, or under `operators` in a pipeline");
  } else {
    print(*draft);
  }
  return 0;
}

}  // namespace

Command define_command() {
  return {"define",
          "Draft an operator file for the model's unknown operators",
          Command::Takes::Model,
          {option("-o,--output", "FILE", "Write it here, unless the file exists")},
          run_define};
}

}  // namespace onnxray::cli
