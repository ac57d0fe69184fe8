#include "onnxray/tools/diff.h"

#include <fmt/format.h>

#include "commands.h"
#include "comparison.h"
#include "output.h"

namespace onnxray::cli {
namespace {

std::string error_text(const std::optional<double>& error) { return error ? fmt::format("{:.2g}", *error) : ""; }

std::string counterpart_text(const Likeness& likeness) {
  return likeness.counterpart != nullptr ? "A's " + in_quotes(likeness.counterpart->name()) : "";
}

void print_node_likenesses(const ModelDiff& found, const Model& b, bool all) {
  std::map<Likeness::Status, int64_t> counts;
  Table table;
  for (const Node* node : b.graph().nodes()) {
    const Likeness& likeness = found.nodes[*node];
    ++counts[likeness.status];
    table.add({std::string(name_of(likeness.status)), error_text(likeness.error), printable(node->place()),
               counterpart_text(likeness)});
  }
  using enum Likeness::Status;
  print_line(fmt::format("of {} in B, {} equal, {} close, {} differing and {} unmatched",
                         count_of(std::ssize(b.graph().nodes()), "node"), counts[Equal], counts[Close], counts[Differs],
                         counts[Unmatched]));
  if (all) table.print("  ");
}

void print_ranking(const ModelDiff& found, bool all) {
  constexpr size_t most_ranked = 8;
  if (found.ranking.empty()) return;
  print_line(styled("The nodes that add the most error", Style::Bold));
  Table table({Style::Cyan});
  for (const Node* node :
       std::span(found.ranking).first(std::min(found.ranking.size(), all ? SIZE_MAX : most_ranked))) {
    const Likeness& likeness = found.nodes[*node];
    table.add({error_text(likeness.added_error), printable(node->place()), counterpart_text(likeness)});
  }
  table.print("  ");
}

void print_verdict(const ModelDiff& found) {
  if (found.difference) {
    print_line(styled("differs", Style::Red) + ": " + found.difference->to_string());
    print_line("in the run with " + found.runs.back());
  } else if (found.verdict == ModelDiff::Verdict::Equal) {
    print_line(styled("equal", Style::Green) + ": proved for all inputs" +
               (found.is_up_to_rounding ? ", up to rounding" : ""));
  } else {
    double error = 0;
    for (const auto& [output, likeness] : found.outputs) error = std::max(error, likeness.error.value_or(0));
    print_line(fmt::format("{}: the outputs agree in {}, to {:.2g} of their largest value",
                           styled("close", Style::Yellow), count_of(std::ssize(found.runs), "run"), error));
    print_line("not proved: " + found.unproved.front().to_string());
  }
  if (!found.assumes.empty()) print_line(printable(fmt::format("assumes {}", fmt::join(found.assumes, ", "))));
}

int run_diff(const Arguments& arguments) {
  const Workspace& workspace = open_workspace(arguments);
  const Model& b = load_other_model(workspace, arguments.text("OTHER"));
  const ModelDiff found = compare(arguments, workspace, workspace.model, b);
  if (arguments.has("--json")) {
    print_json(found.to_json(b));
  } else {
    for (const Diagnostic& change : found.interface_changes) print_line(change.to_string());
    print_verdict(found);
    print_node_likenesses(found, b, arguments.has("--all"));
    print_ranking(found, arguments.has("--all"));
  }
  return found.difference ? 1 : 0;
}

}  // namespace

Command diff_command() {
  std::vector<Parameter> parameters = {positional("OTHER", "The ONNX file B, which is held against MODEL as A"),
                                       flag("--all", "Print how each node of B stands to A"),
                                       flag("--json", "Print the results as JSON")};
  std::ranges::move(comparison_parameters(), std::back_inserter(parameters));
  return {"diff", "Prove that two models compute the same, or find where they part", Command::Takes::Model,
          std::move(parameters), run_diff};
}

}  // namespace onnxray::cli
