#include <filesystem>

#include "commands.h"
#include "onnxray/files.h"
#include "onnxray/tools/diagram.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int run_report(const Arguments& arguments) {
  refuse_model_as_output(arguments, "--output", "a web page");
  reserve_output_for(arguments.text("--output"));
  const auto& [registry, pipeline, model] = open_workspace(arguments);
  const std::filesystem::path path = arguments.text("MODEL");
  const Report report =
      make_report(registry, model, pipeline, (path.parent_path().filename() / path.filename()).generic_string());
  print_warnings(report.warnings);
  write_file(arguments.text("--output"), report.html);
  print_line("wrote " + printable(arguments.text("--output")));
  return 0;
}

}  // namespace

Command report_command() {
  return {"report",
          "Write a web page with the graph, its shapes, the requirements and the memory plan",
          Command::Takes::Model,
          {option("-o,--output", "FILE", "The HTML file, which needs no network").required()},
          run_report};
}

}  // namespace onnxray::cli
