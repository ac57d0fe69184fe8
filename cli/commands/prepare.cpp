#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "given_inputs.h"
#include "onnxray/tools/compare.h"
#include "output.h"
#include "progress.h"
#include "retargeting.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

int64_t nodes_in_all_graphs(const Model& model) {
  int64_t count = 0;
  for (const Graph* graph : model.graphs()) count += std::ssize(graph->nodes());
  return count;
}

PrepareOptions prepare_options(const Arguments& arguments, const Registry& registry) {
  for (const char* key : {"--skip", "--explain"}) {
    for (const std::string& name : arguments.list(key)) {
      if (registry.find_rewrite(name) != nullptr) continue;
      throw UsageError{key + (": there is no rewrite " + in_quotes(name)) +
                       did_you_mean(name, default_rewrites(registry))};
    }
  }
  PrepareOptions options{arguments.list("--skip"), arguments.list("--explain"), arguments.has("--discard-shapes")};
  if (arguments.has("--no-fold-constants"))
    options.skip.insert(options.skip.end(), {"fold_constants", "fold_shapes", "shrink_shapes"});
  return options;
}

/// Runs both models, and describes each run. Throws Error if they differ.
std::vector<std::string> check_prepared(const Arguments& arguments, const Workspace& workspace, const Model& original,
                                        TrialOptions trials) {
  Progress progress("verifying");
  trials.runs = 2;
  trials.observer = progress.observer();
  const auto [difference, runs, values] =
      compare_models(workspace.registry, workspace.model, original, trials, prepare_tolerance(arguments, workspace));
  if (!difference) return runs;
  throw Error(*difference)
      .with_note("the prepared model differs from the original" + (runs.empty() ? "" : ", with " + runs.back()))
      .with_note("nothing was written");
}

Json rewrites_json(const RewriteReport& report) {
  Json list = Json::array();
  for (const RewriteReport::Line& line : report.lines) {
    Json entry =
        Json::object().add("name", line.rewrite).add("changes", line.changes).add("nodes_removed", line.nodes_removed);
    if (!line.misses.empty()) entry.add("misses", diagnostics_json(line.misses));
    list.push(std::move(entry));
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

void print_misses(const RewriteReport::Line& line) {
  constexpr size_t most_shown = 10;
  const std::string count = count_of(std::ssize(line.misses), "node");
  print_line(printable(line.rewrite) +
             (line.misses.empty() ? " has no miss to explain" : " left " + count + " alone:"));
  for (const Diagnostic& miss : std::span(line.misses).first(std::min(line.misses.size(), most_shown)))
    print_line("  " + miss.to_string());
  if (line.misses.size() > most_shown) print_line("  --json lists the others");
}

int run_prepare(const Arguments& arguments) {
  reserve_output_for(arguments.text("--output"));
  Workspace& workspace = open_workspace(arguments);
  Model& model = workspace.model;
  const PrepareOptions options = prepare_options(arguments, workspace.registry);
  retarget(arguments, workspace);
  const bool verifies = arguments.has("--verify");
  const Model original = verifies ? model.clone() : Model();
  TrialOptions trials = verifies ? trial_options(arguments, workspace) : TrialOptions();
  const int64_t before = nodes_in_all_graphs(model);

  const RewriteReport report = workspace.pipeline.prepare(workspace.registry, model, options);
  print_warnings(report.warnings);
  const std::vector<Gate::Failure> failures =
      workspace.pipeline.failures_of_prepared(workspace.registry, model, report);
  if (!failures.empty()) {
    if (arguments.has("--json")) print_findings(Json::object().add("failures", failures_json(failures)));
    return print_failures(failures);
  }
  std::vector<std::string> runs;
  if (verifies) runs = check_prepared(arguments, workspace, original, std::move(trials));
  const std::string path = arguments.text("--output");
  model.save(path);

  const int64_t after = nodes_in_all_graphs(model);
  if (arguments.has("--json")) {
    Json object = Json::object().add("output", path).add("nodes_before", before).add("nodes_after", after);
    if (const auto error = float16_error(model, report)) object.add("float16_error", *error);
    print_findings(object.add("rewrites", rewrites_json(report))
                       .add("assumes", report.assumptions.texts())
                       .add("verified", runs)
                       .add("failures", Json::array()));
    return 0;
  }
  print_line(fmt::format("wrote {}: {}, from {}", printable(path), count_of(after, "node"), count_of(before, "node")));
  print_rewrites(report);
  if (const auto error = float16_error(model, report))
    print_line(fmt::format("on the data, float16 changes an output by up to {} of its largest value", *error));
  for (const RewriteReport::Line& line : report.lines) {
    if (!line.misses.empty() || std::ranges::count(options.explain, line.rewrite) != 0) print_misses(line);
  }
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
      repeated("--explain", "REWRITE", "Say why its pattern did not match, node by node"),
      flag("--json", "Print the summary as JSON"),
      flag("--verify", "Run the model before and after, and write it only if the outputs agree"),
      option("--tolerance", "SHARE", "The error allowed, as a share of the largest value: 0.001, or 0.03 in float16")};
  std::ranges::move(retargeting_parameters(), std::back_inserter(parameters));
  std::ranges::move(trial_parameters(), std::back_inserter(parameters));
  return {"prepare", "Bind dimensions, fold constants and simplify the model", Command::Takes::Model,
          std::move(parameters), run_prepare};
}

}  // namespace onnxray::cli
