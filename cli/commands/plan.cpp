#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/fit.h"
#include "output.h"
#include "terminal.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

constexpr size_t most_plan_rows = 8;

/// Where no limit is stated, the plan is for the one that the model requires.
std::string ranges_text(const MemoryPlan& plan, const Facts& facts) {
  std::vector<std::string> parts;
  for (auto [name, range] : plan.ranges) {
    if (range.high == Interval::no_high && plan.unbounded.empty())
      range.high = facts.bounds(Dim::symbol(name, range)).high;
    parts.push_back(range.low == range.high           ? fmt::format("{} = {}", name, range.low)
                    : range.high == Interval::no_high ? fmt::format("{} >= {}", name, range.low)
                                                      : fmt::format("{} <= {} <= {}", range.low, name, range.high));
  }
  return printable(fmt::to_string(fmt::join(parts, ", ")));
}

std::string total_remark(const MemoryPlan& plan) {
  if (!plan.is_complete()) return "and an unknown amount that is not counted";
  const bool needs_less = plan.session_bytes && *plan.session_bytes < plan.total_bytes() / 10 * 9;
  return needs_less ? "the backend's fusions bring it to about " + format_bytes(*plan.session_bytes) : "";
}

void print_plan_totals(const MemoryPlan& plan) {
  Table table({Style::Bold, Style::Cyan, Style::Faint});
  if (plan.unbounded.empty()) {
    table.add({"arena", format_bytes(plan.arena_bytes),
               fmt::format("lower bound {}; {} in the file's order", format_bytes(plan.lower_bound),
                           format_bytes(plan.file_order_bound))});
    table.add({"inputs", format_bytes(plan.input_bytes)});
    table.add(
        {"other", format_bytes(plan.outside_bytes), "computed constants, shape arithmetic, containers and subgraphs"});
  }
  table.add({"weights", format_bytes(plan.weight_bytes)});
  if (plan.backend_bytes > 0)
    table.add({"backend", format_bytes(plan.backend_bytes), "repacked weights, scratch space and the graph"});
  if (plan.unbounded.empty()) table.add({"total", format_bytes(plan.total_bytes()), total_remark(plan)});
  table.print();
}

void print_plan_peak(const MemoryPlan& plan, const Shapes& shapes) {
  if (plan.peak_node == nullptr) return;
  print_line(fmt::format("\n{} at {}", styled("peak", Style::Bold), plan.peak_node->place()));
  Table table({Style::Cyan, Style::Plain, Style::Faint});
  int64_t rest = 0;
  for (size_t i = 0; i < plan.peak_values.size(); ++i) {
    const Value& value = *plan.peak_values[i];
    if (i >= most_plan_rows) {
      rest += plan[value].bytes;
    } else {
      table.add({format_bytes(plan[value].bytes), printable(value.name()), printable(shapes.type(value).to_string())});
    }
  }
  if (rest > 0) table.add({format_bytes(rest), count_of(plan.peak_values.size() - most_plan_rows, "smaller tensor")});
  table.print("  ");
}

void print_plan_formula(const MemoryPlan& plan) {
  if (plan.peak_formula.empty()) return;
  print_line(fmt::format("\n{}{}{}:", styled("peak bytes", Style::Bold), plan.formula_is_exact ? "" : ", at least",
                         plan.peak_formula.size() > 1 ? ", the largest of" : ""));
  for (const Dim& term : plan.peak_formula) print_line("  " + printable(term.to_string()));
}

void print_plan_gaps(const MemoryPlan& plan) {
  print_line("\n" + styled("not counted", Style::Bold));
  for (const std::string& phrase : plan.left_out) {
    std::string_view indent = "  ";
    for (const std::string& line : wrap(phrase, terminal_width() - 4, SIZE_MAX))
      print_line(std::string(std::exchange(indent, "    ")) + line);
  }
}

void print_fit(const Fit& fit, const std::string& dim, int64_t budget) {
  const std::string next = !fit.next_size   ? "no larger size is in range"
                           : fit.next_bytes ? fmt::format("{} takes {} more than that", *fit.next_size,
                                                          format_bytes(*fit.next_bytes - budget))
                                            : fmt::format("{} cannot be planned", *fit.next_size);
  print_line(fmt::format("{} fits in {}; {}\n", styled(fmt::format("{} = {}", printable(dim), fit.size), Style::Bold),
                         format_bytes(budget), next));
}

Json fit_json(const Fit& fit, const std::string& dim, int64_t budget) {
  Json object = Json::object().add("dim", dim).add("size", fit.size).add("budget_bytes", budget);
  object.add("next_size", fit.next_size ? Json(*fit.next_size) : Json());
  object.add("next_total_bytes", fit.next_bytes ? Json(*fit.next_bytes) : Json());
  return object;
}

int64_t budget_argument(const Arguments& arguments) try {
  return arguments.has("--budget") ? parse_byte_count(arguments.text("--budget")) : 0;
} catch (const Error& error) {
  throw UsageError{error.at("--budget").what()};
}

int run_plan(const Arguments& arguments) {
  if (arguments.has("--fit") != arguments.has("--budget")) throw UsageError{"--fit and --budget go together"};
  const std::string dim = arguments.text("--fit");
  const int64_t budget = budget_argument(arguments);
  auto& [registry, pipeline, model] = open_workspace(arguments);
  std::optional<Fit> fit;
  if (arguments.has("--fit")) {
    fit = find_fit(registry, model, pipeline.settings, dim, budget);
    pipeline.settings = fit->settings;
  }
  Analyses& analyses = keep(Analyses(registry, model, pipeline.settings));
  const auto& plan = analyses.get<MemoryPlan>();
  print_warnings(analyses.warnings());

  if (arguments.has("--json")) {
    Json object = Json::object();
    if (fit) object.add("fit", fit_json(*fit, dim, budget));
    plan.model_json(object);
    print_findings(object);
    return 0;
  }
  if (fit) print_fit(*fit, dim, budget);
  if (!plan.ranges.empty()) print_line("for " + ranges_text(plan, analyses.get<Shapes>().facts(model.graph())) + "\n");
  print_plan_totals(plan);
  if (plan.unbounded.empty()) print_plan_peak(plan, analyses.get<Shapes>());
  print_plan_formula(plan);
  print_plan_gaps(plan);
  return 0;
}

}  // namespace

Command plan_command() {
  return {"plan",
          "Plan the memory of a run: an order of the nodes, and one arena for their tensors",
          Command::Takes::Model,
          {option("--fit", "DIM", "Find the largest size of this dimension whose total is within the budget"),
           option("--budget", "SIZE", "The bytes for --fit, weights included: 4096, 512MiB, 1.5GB"),
           flag("--json", "Print the plan as JSON, with every buffer")},
          run_plan};
}

}  // namespace onnxray::cli
