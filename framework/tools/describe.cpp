#include "onnxray/tools/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/registry.h"
#include "onnxray/results/shapes.h"

namespace onnxray::tools {

const Type& best_known_type(const Analyses& analyses, const Value& value) {
  const auto* shapes = computed<Shapes>(analyses);
  return shapes != nullptr ? shapes->type(value) : value.declared_type();
}

std::string name_list(std::span<const Value* const> values) {
  std::string text;
  for (const Value* value : values) {
    if (!text.empty()) text += ", ";
    text += value == nullptr ? "_" : printable(value->name());
  }
  return text;
}

std::string operator_name(const Node& node) {
  return printable(node.domain().empty() ? node.op_type() : node.domain() + ':' + node.op_type());
}

bool lacks_shape_rule(const Registry& registry, const Node& node) {
  const Operator* definition = registry.find_operator(node);
  return definition != nullptr ? !definition->shape : node.graph().model().find_function(node) == nullptr;
}

std::vector<std::pair<std::string_view, const Graph*>> labelled_subgraphs(const Node& node) {
  std::vector<std::pair<std::string_view, const Graph*>> subgraphs;
  for (const Attribute& attribute : node.attributes()) {
    if (const auto* one = std::get_if<Graph*>(&attribute.value)) subgraphs.emplace_back(attribute.name, *one);
    if (const auto* several = std::get_if<std::vector<Graph*>>(&attribute.value)) {
      for (const Graph* graph : *several) subgraphs.emplace_back(attribute.name, graph);
    }
  }
  return subgraphs;
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1023.95; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, "KMGTPE"[unit]);
}

std::string count_of(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

Inventory::Inventory(const Model& model) {
  add(model);
  for (const Function& function : model.functions()) add(*function.body);
}

void Inventory::add(const Model& model) {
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

void Inventory::add(const StoredTensor& tensor) {
  if (__builtin_add_overflow(parameters, tensor.size(), &parameters) ||
      __builtin_add_overflow(weight_bytes, byte_size(tensor.element_type(), tensor.size()), &weight_bytes)) {
    throw Error("the model's tensors claim more than 2^63 elements or bytes in all");
  }
}

std::vector<std::pair<std::string, int64_t>> Inventory::most_used_first() const {
  std::vector<std::pair<std::string, int64_t>> list(operators.begin(), operators.end());
  std::stable_sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  return list;
}

std::vector<std::pair<std::string, std::string>> model_facts(const Model& model, const Inventory& inventory) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets())
    opsets.push_back(fmt::format("{} {}", domain_name(domain), version));
  std::string size = count_of(inventory.nodes, "node");
  if (inventory.subgraphs > 0) size += ", " + count_of(inventory.subgraphs, "subgraph");
  if (!model.functions().empty()) size += ", " + count_of(static_cast<int64_t>(model.functions().size()), "function");

  std::vector<std::pair<std::string, std::string>> facts;
  if (!model.producer().empty()) facts.emplace_back("producer", model.producer());
  facts.emplace_back("IR version", std::to_string(model.ir_version()));
  facts.emplace_back("opsets", fmt::to_string(fmt::join(opsets, ", ")));
  facts.emplace_back("graph", size);
  facts.emplace_back("weights",
                     count_of(inventory.parameters, "parameter") + ", " + format_bytes(inventory.weight_bytes));
  return facts;
}

}  // namespace onnxray::tools
