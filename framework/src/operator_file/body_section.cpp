#include "operator_file/body_section.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>

#include "data/text_file.h"
#include "onnxray/files.h"
#include "onnxray/text.h"
#include "text/scanner.h"

namespace onnxray::operator_file {
namespace {

/// Only the plugin that states a domain's newest opset claims to know all of it.
void require_known_operator(const Registry& registry, const Node& node) {
  if (!registry.newest_opset(node.domain())) return;
  const Operator* definition = registry.find_operator(node.domain(), node.op_type(), node.opset());
  std::vector<std::string> names;
  if (definition == nullptr) {
    for (const Operator* other : registry.operators()) {
      if (other->domain == node.domain() && other->opsets.contains(node.opset())) names.push_back(other->name);
    }
    throw Error(fmt::format("there is no {} in opset {}{}", in_quotes(node.op_type()), node.opset(),
                            did_you_mean(node.op_type(), names)));
  }
  for (const Attribute& attribute : definition->attributes) names.push_back(attribute.name);
  for (const Attribute& attribute : node.attributes()) {
    if (std::ranges::count(names, attribute.name) != 0) continue;
    throw Error(node.op_type() + " has no attribute " + in_quotes(attribute.name) +
                did_you_mean(attribute.name, names));
  }
}

TextSource checked_source(std::string name, int first_line, const Registry& registry) {
  return {std::move(name), first_line, [&registry](const Node& node) { require_known_operator(registry, node); }};
}

/// Nodes alone become a function over the tensors of the entry. Their lines stay the same.
std::string as_function(const std::string& text, const yaml::Part& entry) {
  text::Scanner ahead(text);
  ahead.word();
  if (ahead.peek() == '<' || ahead.peek() == '(') return text;
  const auto names = [](const std::vector<yaml::Part::Entry>& tensors) {
    std::string list;
    for (const auto& [name, pattern] : tensors) list += (list.empty() ? "\"" : ", \"") + name + '"';
    return list;
  };
  return fmt::format("body ({}) => ({}) {{ {}\n}}", names(entry.entries("inputs")),
                     names(entry.required("outputs").entries()), text);
}

std::vector<Function> functions_in(const yaml::Part& body, const yaml::Part& entry, const Registry& registry) {
  const std::string text = body.text();
  if (text.find('(') != std::string::npos && !is_function_library(text)) {
    const std::string place = body.place();
    const size_t colon = place.rfind(':');
    const int line = std::stoi(place.substr(colon + 1)) + (text.find('\n') != std::string::npos ? 1 : 0);
    return parse_functions(as_function(text, entry), checked_source(place.substr(0, colon), line, registry));
  }
  std::error_code absent;
  if (!std::filesystem::is_regular_file(body.path(), absent)) body.fail("there is no file " + in_quotes(body.path()));
  if (boost::iends_with(text, ".onnx")) return read_function_library(body.path(), registry);
  return parse_functions(as_function(tools::read_text(body.path()), entry), checked_source(body.path(), 1, registry));
}

}  // namespace

bool is_function_library(const std::string& path) {
  return boost::iends_with(path, ".onnx") || boost::iends_with(path, ".onnxtxt") ||
         boost::iends_with(path, ".onnxtext");
}

std::vector<Function> read_function_library(const std::string& path, const Registry& registry) {
  std::vector<Function> functions;
  try {
    // A copy, as the registry outlasts any session's watch over the file.
    functions = boost::iends_with(path, ".onnx")
                    ? Model::from_bytes(read_file(path)).functions()
                    : parse_functions(tools::read_text(path), checked_source(path, 1, registry));
  } catch (const Error& error) {
    throw error.at(path);
  }
  if (functions.empty()) throw Error(path, "it has no functions");
  return functions;
}

std::vector<Function> read_body_section(const yaml::Part& entry, const std::string& domain, const Registry& registry) {
  const yaml::Part body = entry.required("body");
  const std::string name = entry.required("name").text();
  std::vector<Function> functions = functions_in(body, entry, registry);
  auto own = std::ranges::find_if(functions, [&](auto& each) { return each.name == name && each.domain == domain; });
  if (own == functions.end()) own = std::ranges::find(functions, name, &Function::name);
  if (own == functions.end() && functions.size() == 1) own = functions.begin();
  if (own == functions.end()) {
    std::vector<std::string> names(functions.size());
    std::ranges::transform(functions, names.begin(), &Function::name);
    body.fail("it has no function " + in_quotes(name) + did_you_mean(name, names));
  }
  std::rotate(functions.begin(), own, own + 1);
  functions[0].domain = domain;
  functions[0].name = name;
  return functions;
}

}  // namespace onnxray::operator_file
