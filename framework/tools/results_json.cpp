#include "onnxray/tools/results_json.h"

#include "onnxray/flow/walk.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

Json names_json(std::span<const Value* const> values) {
  Json names = Json::array();
  for (const Value* value : values) names.push(value == nullptr ? Json() : Json(value->name()));
  return names;
}

Json values_json(const Analyses& analyses, const Graph& graph) {
  Json values = Json::object();
  for_each_defined(graph, [&](const Value& value) {
    Json object = Json::object();
    for (const auto& [name, result] : analyses.results()) result->value_json(value, object);
    values.add(value.name(), std::move(object));
  });
  return values;
}

void add_graph_json(const Analyses& analyses, const Graph& graph, Json& object);

Json analyzed_node_json(const Analyses& analyses, const Node& node) {
  Json object = Json::object();
  object.add("index", node.index_in_file())
      .add("name", node.name())
      .add("domain", node.domain())
      .add("op_type", node.op_type());
  object.add("inputs", names_json(node.inputs())).add("outputs", names_json(node.outputs()));
  for (const auto& [name, result] : analyses.results()) result->node_json(node, object);
  if (const auto subgraphs = labelled_subgraphs(node); !subgraphs.empty()) {
    Json list = Json::array();
    for (const auto& [label, graph] : subgraphs) {
      Json entry = Json::object().add("attribute", label);
      add_graph_json(analyses, *graph, entry);
      list.push(std::move(entry));
    }
    object.add("subgraphs", std::move(list));
  }
  return object;
}

void add_graph_json(const Analyses& analyses, const Graph& graph, Json& object) {
  Json nodes = Json::array();
  for (const Node* node : graph.nodes()) nodes.push(analyzed_node_json(analyses, *node));
  object.add("inputs", names_json(graph.inputs())).add("outputs", names_json(graph.outputs()));
  object.add("nodes", std::move(nodes)).add("values", values_json(analyses, graph));
}

}  // namespace

Json diagnostic_json(const Diagnostic& diagnostic) {
  const auto& [place, message, notes] = diagnostic;
  return Json::object().add("place", place).add("message", message).add("notes", notes);
}

Json diagnostics_json(const std::vector<Diagnostic>& diagnostics) {
  Json list = Json::array();
  for (const Diagnostic& diagnostic : diagnostics) list.push(diagnostic_json(diagnostic));
  return list;
}

Json analyses_json(const Analyses& analyses, const std::string& path) {
  Json names = Json::array();
  for (const auto& [name, result] : analyses.results()) names.push(name);
  Json warnings = Json::array();
  for (const auto* list : {&analyses.model().warnings(), &analyses.warnings()}) {
    for (const Diagnostic& warning : *list) warnings.push(diagnostic_json(warning));
  }
  Json object =
      Json::object().add("model", path).add("analyses", std::move(names)).add("warnings", std::move(warnings));
  for (const auto& [name, result] : analyses.results()) result->model_json(object);
  add_graph_json(analyses, analyses.model().graph(), object);
  return object;
}

}  // namespace onnxray::tools
