#include "graph_text.h"

#include <fmt/format.h>

#include <array>

#include "output.h"

namespace onnxray::cli {
namespace {

void print_interface(const Analyses& analyses, const char* role, std::span<const Value* const> values) {
  Table table({Style::Faint, Style::Bold, Style::Cyan});
  for (const Value* value : values) {
    if (value->is_input() && value->is_fixed_initializer() && !value->is_output()) continue;
    table.add({role, printable(value->name()), printable(best_known_type(analyses, *value).to_string())});
  }
  table.print();
}

void add_node_rows(const Analyses& analyses, const Graph& graph, const std::string& indent, Table& table) {
  for (const Node* node : graph.nodes()) {
    std::vector<std::string> row = {std::to_string(node->index_in_file()),
                                    fmt::format("{}{} = {}({})", indent, name_list(node->outputs()),
                                                operator_name(*node), name_list(node->inputs()))};
    for (const auto& [name, result] : analyses.results()) row.push_back(printable(result->describe(*node)));
    table.add(std::move(row));
    for (const auto& [label, subgraph] : labelled_subgraphs(*node)) {
      table.add({"", fmt::format("{}  {}({}):", indent, printable(label), name_list(subgraph->inputs()))});
      add_node_rows(analyses, *subgraph, indent + "    ", table);
      table.add({"", fmt::format("{}    return {}", indent, name_list(subgraph->outputs()))});
    }
  }
}

}  // namespace

void print_graph(const Analyses& analyses) {
  static constexpr std::array colours = {Style::Cyan, Style::Magenta, Style::Blue, Style::Yellow, Style::Green};
  std::vector<Style> styles = {Style::Faint, Style::Plain};
  for (size_t i = 0; i < analyses.results().size(); ++i) styles.push_back(colours.at(i % colours.size()));
  Table nodes(std::move(styles));
  const Graph& graph = analyses.model().graph();
  add_node_rows(analyses, graph, "", nodes);

  print_interface(analyses, "input", graph.inputs());
  print_line("");
  nodes.print();
  print_line("");
  print_interface(analyses, "output", graph.outputs());
}

void print_summary(const Analyses& analyses) {
  Table table({Style::Bold});
  for (const auto& [name, result] : analyses.results()) {
    std::string label = printable(name);
    for (const std::string& line : result->summary()) table.add({std::exchange(label, ""), printable(line)});
  }
  table.print();
}

}  // namespace onnxray::cli
