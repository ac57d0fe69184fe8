#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "graph_text.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

/// What the graphs and function bodies of a model hold; a body counts once, however often it is called.
struct Inventory {
  int64_t nodes = 0;
  int64_t subgraphs = 0;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operators;

  explicit Inventory(const Model& model) {
    add(model);
    for (const Function& function : model.functions()) add(*function.body);
  }

  void add(const Model& model) {
    for (const Graph* graph : model.graphs()) {
      subgraphs += graph->parent() == nullptr ? 0 : 1;
      for (const Value* weight : graph->initializers()) add(*weight->initializer());
      for (const Node* node : graph->nodes()) {
        ++nodes;
        ++operators[operator_name(*node)];
        for (const Attribute& attribute : node->attributes()) {
          if (const auto* tensor = std::get_if<TensorPtr>(&attribute.value)) add(**tensor);
        }
      }
    }
  }

  void add(const StoredTensor& tensor) {
    if (__builtin_add_overflow(parameters, tensor.size(), &parameters) ||
        __builtin_add_overflow(weight_bytes, byte_size(tensor.element_type(), tensor.size()), &weight_bytes)) {
      throw Error("the model's tensors claim more than 2^63 elements or bytes in all");
    }
  }

  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> most_used_first() const {
    std::vector<std::pair<std::string, int64_t>> list(operators.begin(), operators.end());
    std::stable_sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    return list;
  }
};

std::vector<const Value*> feedable_inputs(const Graph& graph) {
  std::vector<const Value*> inputs(graph.inputs().begin(), graph.inputs().end());
  std::erase_if(inputs, [](const Value* input) { return input->is_fixed_initializer(); });
  return inputs;
}

Json interface_json(std::span<const Value* const> values) {
  Json list = Json::array();
  for (const Value* value : values)
    list.push(Json::object().add("name", value->name()).add("type", value->declared_type().to_string()));
  return list;
}

Json info_json(const Model& model, const Inventory& inventory) {
  Json opsets = Json::object();
  for (const auto& [domain, version] : model.opsets()) opsets.add(domain_name(domain), version);
  Json operators = Json::object();
  for (const auto& [name, count] : inventory.most_used_first()) operators.add(name, count);
  return Json::object()
      .add("ir_version", model.ir_version())
      .add("producer", model.producer())
      .add("opsets", std::move(opsets))
      .add("inputs", interface_json(feedable_inputs(model.graph())))
      .add("outputs", interface_json(model.graph().outputs()))
      .add("nodes", inventory.nodes)
      .add("subgraphs", inventory.subgraphs)
      .add("functions", model.functions().size())
      .add("parameters", inventory.parameters)
      .add("weight_bytes", inventory.weight_bytes)
      .add("operators", std::move(operators));
}

void print_section(const char* title, const Table& table) {
  print_line("\n" + styled(title, Style::Bold));
  table.print("  ");
}

Table interface_table(std::span<const Value* const> values) {
  Table table({Style::Plain, Style::Cyan, Style::Faint});
  for (const Value* value : values) {
    table.add({printable(value->name()), printable(value->declared_type().to_string()),
               value->is_input() && value->initializer() ? "has a default" : ""});
  }
  return table;
}

void print_info(const Model& model, const Inventory& inventory) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets())
    opsets.push_back(fmt::format("{} {}", printable(domain_name(domain)), version));
  std::string size = count_of(inventory.nodes, "node");
  if (inventory.subgraphs > 0) size += ", " + count_of(inventory.subgraphs, "subgraph");
  if (!model.functions().empty()) size += ", " + count_of(static_cast<int64_t>(model.functions().size()), "function");

  Table facts({Style::Bold});
  if (!model.producer().empty()) facts.add({"producer", printable(model.producer())});
  facts.add({"IR version", std::to_string(model.ir_version())});
  facts.add({"opsets", fmt::to_string(fmt::join(opsets, ", "))});
  facts.add({"graph", size});
  facts.add({"weights", count_of(inventory.parameters, "parameter") + ", " + format_bytes(inventory.weight_bytes)});
  facts.print();

  print_section("inputs", interface_table(feedable_inputs(model.graph())));
  print_section("outputs", interface_table(model.graph().outputs()));
  Table operators;
  for (const auto& [name, count] : inventory.most_used_first()) operators.add({name, std::to_string(count)});
  print_section("operators", operators);
}

int run_info(const Arguments& arguments) {
  const Model& model = open_workspace(arguments).model;
  const Inventory inventory(model);
  if (arguments.has("--json")) {
    print_json(info_json(model, inventory));
  } else {
    print_info(model, inventory);
  }
  return 0;
}

}  // namespace

Command info_command() {
  return {"info",
          "Show opsets, inputs and outputs, operator counts and the size of the weights",
          Command::Takes::Model,
          {flag("--json", "Print it as JSON")},
          run_info};
}

}  // namespace onnxray::cli
