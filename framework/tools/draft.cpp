#include "onnxray/tools/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onnxray/flow/walk.h"
#include "onnxray/json.h"
#include "onnxray/registry.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/describe.h"

namespace onnxray::tools {
namespace {

using Nodes = std::vector<const Node*>;

/// A JSON string is a YAML string too.
std::string yaml_text(const std::string& text) {
  const bool is_plain =
      !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
      std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; });
  return is_plain && text != "null" && text != "Null" && text != "NULL" ? text : Json(text).to_string();
}

std::string yaml_line(const std::string& content, const std::string& comment) {
  constexpr size_t longest_comment = 80;
  if (comment.empty()) return "      " + content + '\n';
  return fmt::format("      {:<32}  # {}\n", content, printable(comment.substr(0, longest_comment)));
}

/// The name of its type in an operator file, and its value for a comment.
struct AttributeText {
  using Texts = std::pair<std::string, std::string>;
  Texts operator()(int64_t value) const { return {"int", std::to_string(value)}; }
  Texts operator()(float value) const { return {"float", fmt::format("{}", value)}; }
  Texts operator()(const std::string& value) const { return {"string", value}; }
  Texts operator()(const Sizes& values) const { return {"ints", fmt::format("[{}]", fmt::join(values, ", "))}; }
  Texts operator()(const std::vector<float>& /*values*/) const { return {"floats", ""}; }
  Texts operator()(const std::vector<std::string>& /*values*/) const { return {"strings", ""}; }
  template <class Other> Texts operator()(const Other& /*value*/) const { return {"any", ""}; }
};

std::string attribute_lines(const Nodes& nodes) {
  std::map<std::string, std::vector<AttributeText::Texts>> seen;
  for (const Node* node : nodes) {
    for (const Attribute& attribute : node->attributes())
      seen[attribute.name].push_back(std::visit(AttributeText(), attribute.value));
  }
  std::string lines;
  for (const auto& [name, uses] : seen) {
    const bool is_one_type = std::ranges::count(uses, uses[0].first, &AttributeText::Texts::first) == std::ssize(uses);
    const std::string type = is_one_type ? uses[0].first : "any";
    lines += yaml_line(yaml_text(name) + ": " + type + (uses.size() < nodes.size() && type != "any" ? "?" : ""),
                       uses[0].second);
  }
  return lines.empty() ? "" : "    attributes:\n" + lines;
}

/// What all of these types fit, with a name for each axis if they have one rank.
std::string input_pattern(const std::vector<Type>& types, size_t position) {
  const auto is_like_first = [&](const Type& type) {
    return type.is_tensor() && type.element_type == types[0].element_type;
  };
  const bool has_type =
      !types.empty() && types[0].element_type != ElementType::Unknown && std::ranges::all_of(types, is_like_first);
  std::string element_type(has_type ? name_of(types[0].element_type) : "_");
  if (types.empty() || std::ranges::any_of(types, [](const Type& type) { return !type.is_tensor() || !type.shape; }))
    return element_type;
  std::set<size_t> ranks;
  for (const Type& type : types) ranks.insert(type.shape.value().size());
  std::vector<std::string> forms;
  for (const size_t rank : ranks) {
    std::vector<std::string> dims;
    for (size_t axis = 0; axis < rank; ++axis) dims.push_back(fmt::format("x{}_{}", position, axis));
    forms.push_back(fmt::format("{}[{}]", element_type, fmt::join(dims, ", ")));
  }
  return fmt::format("{}", fmt::join(forms, " | "));
}

std::string tensor_lines(const Nodes& nodes, const Shapes& shapes, bool are_inputs) {
  size_t count = are_inputs ? 0 : 1;
  for (const Node* node : nodes) count = std::max(count, (are_inputs ? node->inputs() : node->outputs()).size());
  std::string lines;
  for (size_t position = 0; position < count; ++position) {
    std::vector<Type> types;
    std::string example;
    for (const Node* node : nodes) {
      const Value* value = are_inputs ? node->input(position) : node->output(position);
      if (value == nullptr) continue;
      const Type& type = types.emplace_back(are_inputs ? shapes.type(*value) : value->declared_type());
      if (example.empty())
        example = value->name() +
                  (type.kind == Type::Kind::Unknown ? "" : (are_inputs ? " is " : " is declared ") + type.to_string());
    }
    lines += yaml_line(
        fmt::format("{}{}: {}{}", are_inputs ? 'x' : 'y', position, are_inputs ? input_pattern(types, position) : "_",
                    types.size() < nodes.size() ? "?" : ""),
        example);
  }
  return lines.empty() ? "" : (are_inputs ? "    inputs:\n" : "    outputs:\n") + lines;
}

}  // namespace

std::optional<std::string> draft_operator_file(Analyses& analyses) {
  const Registry& registry = analyses.registry();
  std::map<std::pair<std::string, std::string>, Nodes> unknown;
  for (const Graph* graph : all_graphs(analyses.model())) {
    for (const Node* node : graph->nodes()) {
      if (lacks_shape_rule(registry, *node)) unknown[{node->domain(), node->op_type()}].push_back(node);
    }
  }
  if (unknown.empty()) return std::nullopt;
  const auto& shapes = analyses.get<Shapes>();
  const std::vector<std::string> keys = registry.operator_keys();
  std::string text =
      "# Replace each output's _ by its type and shape, such as float[x0_0, 4], or give the operator a body.\n"
      "# Give axes that must agree one name.\noperators:\n";
  for (const auto& [key, nodes] : unknown) {
    text += fmt::format("  - domain: {}\n    name: {}\n", yaml_text(domain_name(key.first)), yaml_text(key.second));
    if (std::ranges::count(keys, domain_name(key.first) + ':' + key.second) != 0)
      text += fmt::format("    replace: true  # for all its nodes, also those that have a rule\n    opsets: {}\n",
                          nodes[0]->opset());
    text += attribute_lines(nodes) + tensor_lines(nodes, shapes, true) + tensor_lines(nodes, shapes, false);
  }
  return text;
}

}  // namespace onnxray::tools
