#include "onnxray/results/precision.h"

#include <fmt/format.h>

#include "commands.h"
#include "given_inputs.h"
#include "onnxray/flow/walk.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

void add_precision_options(const Arguments& arguments, Options& options) {
  add_stated_ranges(arguments, options);
  if (arguments.has("--samples")) options["samples"] = arguments.text("--samples");
}

/// The analysis, with the sample that `--inputs`, `-i` and `--seed` give, if any.
const Precision& with_given_sample(const Arguments& arguments, Analyses& analyses, std::vector<Diagnostic>& warnings) {
  const auto& precision = analyses.get<Precision>();
  const std::optional<Inputs> sample = given_sample(arguments, analyses);
  return sample ? *keep(precision.with_sample(*sample, warnings)) : precision;
}

void print_precision_json(const Precision& precision, const Model& model) {
  Json values = Json::array();
  for (const Graph* graph : model.graphs()) {
    for_each_defined(*graph, [&](const Value& value) {
      Json object = Json::object().add("name", value.name());
      precision.value_json(value, object);
      values.push(std::move(object));
    });
  }
  Json all = Json::object();
  precision.model_json(all);
  print_findings(all.add("values", std::move(values)));
}

void print_ranges(const Precision& precision, const Model& model) {
  Table table({Style::Cyan, Style::Bold});
  for (const Graph* graph : model.graphs()) {
    for (const Node* node : graph->nodes()) {
      std::string ranges = precision.describe(*node);
      if (!ranges.empty()) table.add({name_list(node->outputs()), operator_name(*node), std::move(ranges)});
    }
  }
  table.print();
  print_line("");
}

/// Prints the lines under a title, up to `most` of them.
void print_section(std::string_view title, const std::vector<std::string>& lines, size_t most) {
  if (lines.empty()) return;
  print_line(styled(title, Style::Bold));
  for (size_t index = 0; index < std::min(lines.size(), most); ++index) print_line("  " + lines[index]);
  if (lines.size() > most) print_line(fmt::format("  and {} more; --all lists them", lines.size() - most));
  print_line("");
}

void print_risks(const Precision& precision, bool all) {
  using Kind = Precision::Finding::Kind;
  constexpr std::pair<Kind, std::string_view> sections[] = {
      {Kind::SeenOverflow, "Seen to overflow"},
      {Kind::OversizedInput, "Inputs that are too large"},
      {Kind::OversizedConstant, "Constants that are too large"},
      {Kind::VanishingValue, "Values that vanish"},
      {Kind::SeenVanishing, "Seen to vanish"},
      {Kind::VanishingConstant, "Constants that vanish"},
      {Kind::FirstOverflow, "The first layers that can overflow"},
  };
  const auto lines_of = [&](const auto& is_wanted) {
    std::vector<std::string> lines;
    for (const Precision::Finding& finding : precision.findings) {
      if (!is_wanted(finding)) continue;
      lines.push_back(finding.description.to_string());
      for (size_t index = 0; all && index < finding.alike.size(); ++index)
        lines.push_back("  " + finding.alike[index].description.to_string());
    }
    return lines;
  };
  const size_t most = all ? SIZE_MAX : 5;
  for (const auto& section : sections) {
    const auto is_of_kind = [&](const auto& finding) { return finding.kind == section.first && !finding.is_minor; };
    print_section(section.second, lines_of(is_of_kind), most);
  }
  print_section("Minor", lines_of([](const auto& finding) { return finding.is_minor; }), all ? most : 3);
  std::vector<std::string> places;
  for (const Node* node : precision.without_rule) places.push_back(printable(node->place()));
  print_section("Not judged, for lack of a range rule", places, most);
}

/// Names the inputs that nothing bounds, as they make most findings. Integers matter only if some become floats.
void hint_at_open_inputs(const Precision& precision, Analyses& analyses) {
  const auto type_of = [&](const Value& value) { return analyses.get<Shapes>().type(value).element_type; };
  const bool integers_matter = std::ranges::any_of(precision.findings, [&](const Precision::Finding& finding) {
    const Value* source = finding.node != nullptr ? finding.node->input(0) : nullptr;
    return finding.kind == Precision::Finding::Kind::FirstOverflow && source != nullptr && is_integer(type_of(*source));
  });
  std::vector<const Value*> open;
  for (const Value* input : analyses.model().graph().inputs()) {
    const ElementType type = type_of(*input);
    const bool matters = is_floating(type) || (integers_matter && is_integer(type));
    if (matters && precision.possible[*input].magnitude() >= largest_of(type)) open.push_back(input);
  }
  constexpr size_t most_named = 4;
  if (open.empty()) return;
  print_line(
      fmt::format("nothing bounds {}{}; give --range NAME=LOW:HIGH",
                  name_list(std::span(open).first(std::min(open.size(), most_named))),
                  open.size() > most_named ? " and " + count_of(std::ssize(open) - most_named, "other input") : ""));
}

int run_precision(const Arguments& arguments) {
  Workspace& workspace = open_workspace(arguments);
  AnalysisSettings& settings = workspace.pipeline.settings;
  add_precision_options(arguments, settings.options[std::string(Precision::name)]);
  Analyses& analyses = keep(Analyses(workspace.registry, workspace.model, settings));
  std::vector<Diagnostic> warnings;
  const Precision& precision = with_given_sample(arguments, analyses, warnings);
  warnings.insert(warnings.begin(), analyses.warnings().begin(), analyses.warnings().end());
  print_warnings(warnings);
  if (arguments.has("--json")) {
    print_precision_json(precision, workspace.model);
    return 0;
  }
  if (arguments.has("--all")) print_ranges(precision, workspace.model);
  print_risks(precision, arguments.has("--all"));
  print_line(precision.summary().at(0));
  hint_at_open_inputs(precision, analyses);
  return 0;
}

}  // namespace

Command precision_command() {
  std::vector<Parameter> parameters = {
      range_parameter(),
      option("--samples", "DIR", "Run each folder of input_N.pb files in DIR, and report the ranges seen"),
      flag("--all", "Print the range of every layer, and every finding"), flag("--json", "Print the results as JSON")};
  for (Parameter& parameter : input_parameters()) parameters.push_back(std::move(parameter));
  return {"precision", "Find what would overflow or vanish in float16", Command::Takes::Model, std::move(parameters),
          run_precision};
}

}  // namespace onnxray::cli
