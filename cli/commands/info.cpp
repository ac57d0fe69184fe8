#include "commands.h"
#include "onnxray/tools/describe.h"
#include "output.h"
#include "workspace.h"

namespace onnxray::cli {
namespace {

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
  Table facts({Style::Bold});
  for (const auto& [label, text] : model_facts(model, inventory)) facts.add({label, printable(text)});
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
    print_findings(info_json(model, inventory));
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
