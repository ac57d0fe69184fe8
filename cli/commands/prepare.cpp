#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "given_inputs.h"
#include "onnxray/tools/compare.h"
#include "output.h"
#include "progress.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int64_t nodes_in_all_graphs(const Model& model) {
  int64_t count = 0;
  for (const Graph* graph : model.graphs()) count += std::ssize(graph->nodes());
  return count;
}

/// The pipeline's rewrites, or else the default ones.
std::vector<std::string> listed_rewrites(const Workspace& workspace) {
  std::vector<std::string> names;
  const auto& passes = workspace.pipeline.passes;
  for (const std::string& name : passes.value_or(std::vector<std::string>())) {
    if (workspace.registry.find_rewrite(name) != nullptr) names.push_back(name);
  }
  if (!names.empty() || (passes && passes->empty())) return names;
  names = default_rewrites(workspace.registry);
  if (names.empty()) throw Error("no rewrites are installed");
  return names;
}

std::vector<std::string> chosen_rewrites(const Arguments& arguments, Workspace& workspace) {
  std::vector<std::string> names = listed_rewrites(workspace);
  for (const std::string& name : arguments.list("--skip")) {
    if (workspace.registry.find_rewrite(name) == nullptr) {
      throw UsageError{"--skip: there is no rewrite " + in_quotes(name) + did_you_mean(name, names)};
    }
    std::erase(names, name);
  }
  if (arguments.has("--no-fold-constants")) {
    for (const char* name : {"fold_constants", "fold_shapes", "shrink_shapes"}) std::erase(names, name);
  }
  if (arguments.has("--discard-shapes")) {
    std::erase(names, "discard_shapes");
    names.insert(names.begin(), "discard_shapes");
    workspace.pipeline.settings.options["declare_shapes"]["intermediates"] = false;
  }
  return names;
}

/// Runs the analyses that the pipeline lists on the new model.
void annotate_prepared(Workspace& workspace) {
  Pipeline pipeline = workspace.pipeline;
  if (!pipeline.passes) return;
  std::erase_if(*pipeline.passes, [&](const auto& name) { return workspace.registry.find_rewrite(name) != nullptr; });
  if (pipeline.passes->empty()) return;
  pipeline.analyze(workspace.registry, workspace.model).annotate(workspace.model);
}

/// Runs both models, and describes each run. Throws Error if they differ.
std::vector<std::string> check_prepared(const Arguments& arguments, const Workspace& workspace, const Model& original,
                                        TrialOptions trials) {
  Progress progress("verifying");
  trials.runs = 2;
  trials.observer = progress.observer();
  const auto [difference, runs, values] =
      compare_models(workspace.registry, workspace.model, original, trials, arguments.number("--tolerance"));
  if (!difference) return runs;
  throw Error(*difference)
      .with_note("the prepared model differs from the original" + (runs.empty() ? "" : ", with " + runs.back()))
      .with_note("nothing was written");
}

Json rewrites_json(const RewriteReport& report) {
  Json list = Json::array();
  for (const RewriteReport::Line& line : report.lines) {
    list.push(
        Json::object().add("name", line.rewrite).add("changes", line.changes).add("nodes_removed", line.nodes_removed));
  }
  return list;
}

void print_rewrites(const RewriteReport& report) {
  Table table({Style::Cyan});
  for (const RewriteReport::Line& line : report.lines) {
    if (line.changes == 0) continue;
    const std::string nodes = count_of(std::abs(line.nodes_removed), "node");
    table.add({printable(line.rewrite), count_of(static_cast<int64_t>(line.changes), "change"),
               line.nodes_removed == 0 ? "" : nodes + (line.nodes_removed > 0 ? " removed" : " added")});
  }
  table.print("  ");
  if (const std::vector<std::string> assumed = report.assumptions.texts(); !assumed.empty())
    print_line(printable(fmt::format("assumes {}", fmt::join(assumed, ", "))));
}

int run_prepare(const Arguments& arguments) {
  reserve_output_for(arguments.text("--output"));
  Workspace& workspace = open_workspace(arguments);
  Model& model = workspace.model;
  const AnalysisSettings& settings = workspace.pipeline.settings;
  const std::vector<std::string> names = chosen_rewrites(arguments, workspace);
  const bool verifies = arguments.has("--verify");
  const Model original = verifies ? model.clone() : Model();
  TrialOptions trials = verifies ? trial_options(arguments, workspace) : TrialOptions();
  const int64_t before = nodes_in_all_graphs(model);

  const RewriteReport report = rewrite_model(workspace.registry, model, names, settings);
  print_warnings(report.warnings);
  std::vector<std::string> runs;
  if (verifies) runs = check_prepared(arguments, workspace, original, std::move(trials));
  annotate_prepared(workspace);
  const std::string path = arguments.text("--output");
  model.save(path);

  const int64_t after = nodes_in_all_graphs(model);
  if (arguments.has("--json")) {
    Json object = Json::object().add("output", path).add("nodes_before", before).add("nodes_after", after);
    print_json(
        object.add("rewrites", rewrites_json(report)).add("assumes", report.assumptions.texts()).add("verified", runs));
    return 0;
  }
  print_line(fmt::format("wrote {}: {}, from {}", printable(path), count_of(after, "node"), count_of(before, "node")));
  print_rewrites(report);
  for (const std::string& run : runs) print_line("the outputs agree with " + run);
  return 0;
}

}  // namespace

Command prepare_command() {
  std::vector<Parameter> parameters = {
      option("-o,--output", "FILE", "Write the prepared model here").required(),
      flag("--no-fold-constants", "Leave constants and shape arithmetic as they are"),
      flag("--discard-shapes", "Ignore the declared shapes of intermediate values, and write none"),
      repeated("--skip", "REWRITE", "Leave this rewrite out"),
      flag("--json", "Print the summary as JSON"),
      flag("--verify", "Run the model before and after, and write it only if the outputs agree"),
      option("--tolerance", "SHARE", "With --verify: the error allowed, as a share of the largest value")
          .with_default("0.001")};
  std::ranges::move(trial_parameters(), std::back_inserter(parameters));
  return {"prepare", "Bind dimensions, fold constants and simplify the model", Command::Takes::Model,
          std::move(parameters), run_prepare};
}

}  // namespace onnxray::cli
