#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "graph_text.h"
#include "onnxray/backend.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

struct Trait {
  std::string_view name;  ///< that of the builder's call
  std::string_view text;
  bool holds;
};

/// Those that the operator has, each by its `name` or its `text`.
std::vector<std::string> trait_names(const Operator& op, std::string_view Trait::*spelling) {
  std::vector<std::string> names;
  for (const Trait& trait :
       {Trait{"deterministic", "deterministic", static_cast<bool>(op.deterministic)},
        Trait{"view", "view", !op.views.empty()}, Trait{"may_overwrite", "in place", !op.overwritable.empty()},
        Trait{"reads_only_shape", "reads only a shape", !op.shape_only_inputs.empty()},
        Trait{"gives_sizes", "gives sizes", static_cast<bool>(op.gives_sizes)}}) {
    if (trait.holds) names.emplace_back(trait.*spelling);
  }
  return names;
}

/// An operator over a run of opsets in which it has the same things.
struct OperatorRow {
  const Operator* definition;
  OpsetRange opsets;
  bool has_shape_rule;
  std::vector<std::string> kernels;
  std::vector<std::string> conditions;  ///< of those kernels, each after the name of its backend
  std::vector<std::string> traits;

  explicit OperatorRow(const Operator& op)
      : definition(&op), opsets(op.opsets), has_shape_rule(op.shape), traits(trait_names(op, &Trait::text)) {
    opsets.first = std::max(opsets.first, 1);
  }

  void ask(const Backend& backend, const Registry& registry) {
    std::optional<std::string> condition = backend.supports ? backend.supports(*definition) : std::nullopt;
    if (registry.find_kernel(backend.name, definition->domain, definition->name, opsets.last) != nullptr)
      condition = "";
    if (condition) kernels.push_back(backend.name);
    if (condition && !condition->empty()) conditions.push_back(backend.name + ": " + *condition);
  }

  [[nodiscard]] bool continues(const OperatorRow& earlier) const {
    return definition->key() == earlier.definition->key() && definition->plugin == earlier.definition->plugin &&
           opsets.first - 1 == earlier.opsets.last && has_shape_rule == earlier.has_shape_rule &&
           kernels == earlier.kernels && conditions == earlier.conditions && traits == earlier.traits;
  }

  [[nodiscard]] bool is_open() const { return opsets.last == OpsetRange().last; }

  /// Opsets, shape rule, kernels, traits and conditions.
  [[nodiscard]] std::vector<std::string> cells() const {
    std::string range = std::to_string(opsets.first);
    if (opsets.last != opsets.first) range += is_open() ? "+" : fmt::format("-{}", opsets.last);
    return {range, has_shape_rule ? "yes" : "no",
            kernels.empty() ? "none" : printable(fmt::to_string(fmt::join(kernels, ", "))),
            fmt::to_string(fmt::join(traits, ", ")), printable(fmt::to_string(fmt::join(conditions, "; ")))};
  }
};

std::vector<OperatorRow> operator_rows(const Registry& registry, const std::string& filter) {
  const std::vector<Backend> backends = all_backends(registry);
  std::vector<OperatorRow> rows;
  for (const Operator* definition : registry.operators()) {
    if (definition->key().find(filter) == std::string::npos) continue;
    OperatorRow row(*definition);
    for (const Backend& backend : backends) row.ask(backend, registry);
    if (!rows.empty() && row.continues(rows.back())) {
      rows.back().opsets.last = row.opsets.last;
    } else {
      rows.push_back(std::move(row));
    }
  }
  if (rows.empty() && !filter.empty()) {
    std::vector<std::string> names;
    for (const Operator* definition : registry.operators()) names.push_back(definition->name);
    throw Error("no operator matches " + in_quotes(filter) + did_you_mean(filter, names));
  }
  return rows;
}

void print_operators_json(const std::vector<OperatorRow>& rows) {
  Json list = Json::array();
  for (const OperatorRow& row : rows) {
    list.push(Json::object()
                  .add("domain", domain_name(row.definition->domain))
                  .add("name", row.definition->name)
                  .add("first_opset", row.opsets.first)
                  .add("last_opset", row.is_open() ? Json() : Json(row.opsets.last))
                  .add("shape_rule", row.has_shape_rule)
                  .add("kernels", row.kernels)
                  .add("conditions", row.conditions)
                  .add("traits", trait_names(*row.definition, &Trait::name))
                  .add("plugin", row.definition->plugin));
  }
  print_json(Json::object().add("operators", std::move(list)));
}

void print_operators_markdown(const std::vector<OperatorRow>& rows) {
  print(
      "# Operators\n\n"
      "`onnxray ops --markdown` writes this page from the registry. [Writing plugins](plugins.md) explains the "
      "traits.\n"
      "A trait may depend on the node: Dropout is deterministic unless it trains.\n");
  const std::string* domain = nullptr;
  for (const OperatorRow& row : rows) {
    if (domain == nullptr || *domain != row.definition->domain) {
      domain = &row.definition->domain;
      print(fmt::format(
          "\n## {}\n\n| Operator | Opsets | Shape rule | Kernels | Traits | Conditions |\n|---|---|---|---|---|---|\n",
          printable(domain_name(*domain))));
    }
    print_line(fmt::format("| {} | {} |", printable(row.definition->name), fmt::join(row.cells(), " | ")));
  }
}

void print_operators_table(const std::vector<OperatorRow>& rows) {
  Table table({Style::Cyan, Style::Plain, Style::Plain, Style::Plain, Style::Plain, Style::Plain, Style::Faint});
  table.add({"operator", "opsets", "shape rule", "kernels", "traits", "conditions", "plugin"});
  for (const OperatorRow& row : rows) {
    std::vector<std::string> cells = row.cells();
    cells.insert(cells.begin(), printable(row.definition->key()));
    cells.push_back(printable(row.definition->plugin));
    table.add(std::move(cells));
  }
  table.print();
}

int run_ops(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--markdown"))
    throw UsageError{"--json and --markdown exclude each other"};
  const std::vector<OperatorRow> rows = operator_rows(open_workspace(arguments).registry, arguments.text("FILTER"));
  if (arguments.has("--json")) {
    print_operators_json(rows);
  } else if (arguments.has("--markdown")) {
    print_operators_markdown(rows);
  } else {
    print_operators_table(rows);
  }
  return 0;
}

}  // namespace

Command ops_command() {
  return {"ops",
          "List the operators, with their opsets, shape rules, kernels and traits",
          Command::Takes::Plugins,
          {option("FILTER", "", "Only those whose domain:name contains this"), flag("--json", "Print them as JSON"),
           flag("--markdown", "Print them as a page of documentation")},
          run_ops};
}

}  // namespace onnxray::cli
