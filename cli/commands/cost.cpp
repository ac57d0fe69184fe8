#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "onnxray/tools/amounts.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// Rows of tallies. Formulas are too wide to stand side by side, so with those a row has its first amount that is not
/// 0.
class CostTable {
 public:
  CostTable(std::string title, const Tally& total)
      : total_(total),
        has_numbers_(is_number(total.macs) && is_number(total.other_ops) && is_number(total.bytes_moved)) {
    std::vector<std::string> head = {std::move(title), "nodes", "parameters", has_numbers_ ? "MACs" : "work"};
    if (has_numbers_) head.insert(head.end(), {"other ops", "bytes moved", "of all MACs"});
    table_.add(std::move(head));
  }

  [[nodiscard]] std::vector<std::string> cells(int64_t nodes, const Tally& tally) const {
    std::vector<std::string> row = {std::to_string(nodes), format_count(tally.parameters)};
    if (has_numbers_) {
      row.insert(row.end(), {format_amount(tally.macs), format_amount(tally.other_ops),
                             format_amount(tally.bytes_moved, format_bytes)});
    } else {
      row.push_back(tally.macs.most != 0        ? format_amount(tally.macs) + " MACs"
                    : tally.other_ops.most != 0 ? format_amount(tally.other_ops) + " other ops"
                                                : format_amount(tally.bytes_moved) + " bytes moved");
    }
    return row;
  }

  /// The share is that of `times` such rows.
  void add(const std::string& name, int64_t nodes, const Tally& tally, size_t times = 1) {
    std::vector<std::string> row = cells(nodes, tally);
    row.insert(row.begin(), name);
    if (has_numbers_ && total_.macs.is_exact() && tally.macs.is_exact() && tally.macs.limit > 0) {
      const double part = static_cast<double>(tally.macs.limit) * static_cast<double>(times);
      row.push_back(fmt::format("{:.1f}%", 100 * part / static_cast<double>(total_.macs.limit)));
    }
    table_.add(std::move(row));
  }

  void print() const {
    print_line("");
    table_.print();
  }

 private:
  static bool is_number(const Amount& amount) {
    return amount.least.is_integer() && (amount.most.is_integer() || amount.most.is_unknown());
  }

  const Tally& total_;
  bool has_numbers_;
  Table table_{{Style::Cyan, Style::Faint}};
};

void print_totals(const Tally& total) {
  Table table({Style::Bold});
  const auto add = [&](const char* label, const Amount& amount, std::string (*format_number)(int64_t)) {
    constexpr size_t width = 400;
    const bool adds_limit = !amount.most.is_integer() && amount.limit != Interval::no_high;
    table.add({label, format_amount(amount, format_number, width) +
                          (adds_limit ? ", up to " + format_number(amount.limit) : "")});
  };
  add("multiply-accumulates", total.macs, format_count);
  add("other arithmetic", total.other_ops, format_count);
  add("bytes moved", total.bytes_moved, format_bytes);
  table.add({"parameters", format_count(total.parameters) + " in " + format_bytes(total.weight_bytes)});
  table.print();
}

void print_operators(const Cost& cost) {
  CostTable table("operator", cost.total);
  for (const auto& [name, nodes, tally] : cost.operators) {
    if (tally.macs.most != 0 || tally.other_ops.most != 0 || tally.bytes_moved.most != 0) table.add(name, nodes, tally);
  }
  table.print();
}

/// By the name of the last of them, or else its result.
std::string layers_label(const Cost::OfLayer& last, size_t count) {
  const std::string name = last.name.empty() ? name_list(last.last->outputs().first(1)) : printable(last.name);
  if (count > 1) return fmt::format("each of {} up to {}", count, name);
  return last.name.empty() ? "up to " + name : name;
}

/// Neighbours that read alike share a row.
void print_layers(const Cost& cost, const Graph& graph) {
  if (cost.stacks.empty()) return;
  CostTable table("layer", cost.total);
  const auto figures = [&](const Cost::OfLayer& layer) { return table.cells(std::ssize(layer.nodes), layer.tally); };
  int64_t others = std::ssize(graph.nodes());
  for (const std::vector<Cost::OfLayer>& stack : cost.stacks) {
    for (const Cost::OfLayer& layer : stack) others -= std::ssize(layer.nodes);
    for (auto first = stack.begin(); first != stack.end();) {
      const auto end =
          std::find_if(first, stack.end(), [&](const auto& layer) { return figures(layer) != figures(*first); });
      const auto count = static_cast<size_t>(end - first);
      const Cost::OfLayer& last = *std::prev(end);
      table.add(layers_label(last, count), std::ssize(last.nodes), last.tally, count);
      first = end;
    }
  }
  if (others > 0) table.add("the other nodes", others, cost.outside_layers);
  table.print();
}

void print_nodes(const Cost& cost, const Graph& graph) {
  Table table({Style::Cyan});
  for (const Node* node : graph.nodes()) {
    if (std::string text = cost.describe(*node); !text.empty()) table.add({printable(node->place()), std::move(text)});
  }
  print_line("");
  table.print();
}

int run_cost(const Arguments& arguments) {
  const auto& [registry, pipeline, model] = open_workspace(arguments);
  Analyses& analyses = keep(Analyses(registry, model, pipeline.settings));
  const auto& cost = analyses.get<Cost>();
  print_warnings(analyses.warnings());
  std::vector<Diagnostic> gaps = cost.uncounted;
  for (Diagnostic& gap : gaps) gap.message = "not counted: " + gap.message;
  print_warnings(gaps);
  const std::vector<Gate::Failure> failures = pipeline.gate.failures(analyses);
  if (arguments.has("--json")) {
    print_findings(cost.json().add("failures", failures_json(failures)));
  } else {
    print_totals(cost.total);
    print_operators(cost);
    print_layers(cost, model.graph());
    if (arguments.has("--all")) print_nodes(cost, model.graph());
  }
  return print_failures(failures);
}

}  // namespace

Command cost_command() {
  return {"cost",
          "Count arithmetic, bytes moved and parameters, as formulas over the input sizes",
          Command::Takes::Model,
          {flag("--all", "List each node of the main graph too"), flag("--json", "Print all counts as JSON")},
          run_cost};
}

}  // namespace onnxray::cli
