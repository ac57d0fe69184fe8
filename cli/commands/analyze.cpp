#include "commands.h"
#include "graph_text.h"
#include "onnxray/files.h"
#include "onnxray/tools/diagram.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// `diagnostic`, with the model's path before its place.
Diagnostic naming_model(Diagnostic diagnostic, const std::string& path) {
  if (!diagnostic.place.starts_with(path))
    diagnostic.place = path + (diagnostic.place.empty() ? "" : ": ") + diagnostic.place;
  return diagnostic;
}

/// Prints a line of JSON for each model, and goes on after one that is refused. The lines have the warnings.
int analyze_several(const Workspace& workspace, const std::vector<std::string>& paths) {
  int status = 0;
  for (const std::string& path : paths) {
    try {
      Model model = Model::load(path, workspace.pipeline.limits);
      if (workspace.pipeline.constant_weights) model.graph().fix_initializers();
      const Analyses analyses = workspace.pipeline.analyze(workspace.registry, model);
      const std::vector<Gate::Failure> failures = workspace.pipeline.gate.failures(analyses);
      print_json(analyses_json(analyses, path).add("failures", failures_json(failures)));
      status |= print_failures(failures, path);
    } catch (const Error& error) {
      print_json(Json::object().add("model", path).add("error", diagnostic_json(error.diagnostic())));
      print_error(naming_model(error.diagnostic(), path));
      status = 1;
    }
    if (!flush_output()) break;
  }
  return status;
}

/// The diagram that a file of this name holds; or empty.
std::string diagram_format_of(const std::string& path) {
  if (path.ends_with(".dot") || path.ends_with(".gv")) return "dot";
  if (path.ends_with(".mmd")) return "mermaid";
  return path.ends_with(".svg") ? "svg" : "";
}

std::string chosen_format(const Arguments& arguments) {
  const bool several = arguments.list("MODEL").size() > 1;
  std::string format = arguments.text("--format");
  const std::string output = arguments.text("--output");
  if (output.ends_with(".json") || output.ends_with(".html"))
    throw UsageError{"--output gets a model or a diagram; --json prints JSON, and `onnxray report` writes a page"};
  if (format.empty()) format = diagram_format_of(output);
  if (format.empty()) format = several || arguments.has("--json") ? "json" : "text";
  if (arguments.has("--json") && format != "json") throw UsageError{"--json and another format exclude each other"};
  if (several && (format != "json" || arguments.has("--output"))) {
    throw UsageError{"several models give a line of JSON each; --output and other formats take one model"};
  }
  return format;
}

int run_analyze(const Arguments& arguments) {
  const std::string format = chosen_format(arguments);
  const bool draws = format != "text" && format != "json";
  const bool writes = arguments.has("--output");
  const std::string output = arguments.text("--output");
  if (arguments.has("--fold") && !draws) throw UsageError{"--fold needs --format dot, mermaid or svg"};
  if (draws && writes) refuse_model_as_output(arguments, "--output", "a diagram");
  reserve_output_for(output);

  Workspace& workspace = open_workspace(arguments);
  if (arguments.list("MODEL").size() > 1) return analyze_several(workspace, arguments.list("MODEL"));
  const Analyses& analyses = keep(workspace.pipeline.analyze(workspace.registry, workspace.model));
  print_warnings(analyses.warnings());
  const std::vector<Gate::Failure> failures = workspace.pipeline.gate.failures(analyses);
  const auto print_as_json = [&] {
    print_json(analyses_json(analyses, arguments.text("MODEL")).add("failures", failures_json(failures)));
  };
  if (!failures.empty()) {
    if (format == "json") print_as_json();
    return print_failures(failures);
  }

  if (draws) {
    const std::string diagram = draw_graph(analyses, format, arguments.has("--fold"));
    writes ? write_file(output, diagram) : print(diagram);
    return 0;
  }
  if (writes) {
    analyses.annotate(workspace.model);
    workspace.model.save(output);
  }
  if (format == "json") {
    print_as_json();
    return 0;
  }
  if (writes) {
    print_line("wrote " + printable(output));
  } else {
    print_graph(analyses);
    print_line("");
  }
  print_summary(analyses);
  return 0;
}

}  // namespace

Command analyze_command() {
  return {"analyze",
          "Run the analyses, and print the annotated graph or write the annotated model",
          Command::Takes::Models,
          {option("-o,--output", "FILE",
                  "Write the annotated model here and print a summary; or a diagram, as to FILE.svg"),
           flag("--json", "Print the results as JSON, one line for each model"),
           option("--format", "", "How to show the graph").one_of({"text", "json", "dot", "mermaid", "svg"}),
           flag("--fold", "Leave shape arithmetic and literal constants out of a diagram")},
          run_analyze};
}

}  // namespace onnxray::cli
