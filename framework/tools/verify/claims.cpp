#include "verify/claims.h"

#include <algorithm>
#include <charconv>

#include "data/text_file.h"

namespace onnxray::tools {
namespace {

std::vector<std::string> annotation_items(const Metadata& metadata, std::string_view key) {
  return pieces_of(std::string(metadata.find(key).value_or("")), ";");
}

bool annotation_is(const Metadata& metadata, std::string_view key, std::string_view value) {
  return metadata.find(key) == value;
}

std::string percent_decoded(std::string name) {
  for (size_t at = name.find('%'); at != std::string::npos && at + 2 < name.size(); at = name.find('%', at + 1)) {
    unsigned char code = 0;
    const char* end = name.data() + at + 3;
    if (std::from_chars(end - 2, end, code, 16).ptr == end) name.replace(at, 3, 1, static_cast<char>(code));
  }
  return name;
}

std::optional<Claims::Reuse> parse_reuse(const std::string& text, const Node& node) {
  const std::vector<std::string> parts = pieces_of(text, ":");
  const auto read = [](const std::string& digits, size_t& position) {
    const auto [stop, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), position);
    return failure == std::errc() && stop == digits.data() + digits.size();
  };
  Claims::Reuse reuse{};
  if (parts.size() != 3 || !read(parts[0], reuse.output) || !read(parts[1], reuse.input)) return std::nullopt;
  reuse.is_equal = parts[2] == "equal";
  const bool exists = node.output(reuse.output) != nullptr && node.input(reuse.input) != nullptr;
  return exists && (reuse.is_equal || parts[2] == "greater") ? std::optional(reuse) : std::nullopt;
}

Claims::OfNode read_node_claims(const Node& node, const std::string& author, std::vector<Diagnostic>& faults) {
  const Metadata& metadata = node.metadata();
  const bool is_encoded = annotation_is(metadata, "onnx_light.lifetime_names_encoding", "percent");
  Claims::OfNode claims;
  for (const char* key :
       {"onnx_light.release_after", "onnx_light.release_after_shape_tag", "onnx_light.not_used_after"}) {
    for (const std::string& listed : annotation_items(metadata, key)) {
      const std::string name = is_encoded ? percent_decoded(listed) : listed;
      if (node.graph().find(name) == nullptr) {
        faults.push_back({node.place(), author + " releases " + in_quotes(name) + ", but there is no such value"});
      } else if (std::find(claims.released.begin(), claims.released.end(), name) == claims.released.end()) {
        claims.released.push_back(name);
      }
    }
  }
  for (const std::string& text : annotation_items(metadata, "onnx_light.inplace_reuse")) {
    if (const std::optional<Claims::Reuse> reuse = parse_reuse(text, node)) {
      claims.reuses.push_back(*reuse);
    } else {
      faults.push_back(
          {node.place(), author + " has the in-place claim " + in_quotes(text) + ", which does not fit the node"});
    }
  }
  return claims;
}

}  // namespace

Claims::Claims(const Model& model, std::string author_name, std::vector<Diagnostic>& faults)
    : author(std::move(author_name)),
      assumptions(recorded_assumptions(model)),
      types(model),
      constants(model),
      nodes(model) {
  const auto read_values = [&](std::span<const Value* const> values, bool of_constant_node) {
    for (const Value* value : values) {
      if (value == nullptr) continue;
      types[*value] = value->declared_type();
      constants[*value] = of_constant_node || annotation_is(value->metadata(), "onnx_light.constant", "1");
      if (constants[*value] && value->is_input() && value->graph().parent() == nullptr &&
          !value->is_fixed_initializer()) {
        faults.push_back({"input " + in_quotes(value->name()), author + " calls it constant, but a caller can set it"});
      }
    }
  };
  for (const Graph* graph : model.graphs()) {
    read_values(graph->inputs(), false);
    read_values(graph->initializers(), false);
    for (const Node* node : graph->nodes()) {
      read_values(node->outputs(), annotation_is(node->metadata(), "onnx_light.constant", "1"));
      nodes[*node] = read_node_claims(*node, author, faults);
    }
  }
}

}  // namespace onnxray::tools
