#pragma once

#include "onnxray/analysis.h"

namespace onnxray::cli {

/// The result of an analysis that has run, or null.
template <class Result> const Result* computed(const Analyses& analyses) {
  for (const auto& [name, result] : analyses.results()) {
    if (name == Result::name) return static_cast<const Result*>(result);
  }
  return nullptr;
}

/// The proved type if shapes were inferred, otherwise the declared one.
const Type& best_known_type(const Analyses& analyses, const Value& value);

/// The inputs, the other initializers and the nodes' outputs of one graph.
std::vector<const Value*> defined_values(const Graph& graph);

/// `ai.onnx` for the default domain.
inline std::string domain_name(const std::string& domain) { return domain.empty() ? "ai.onnx" : domain; }
/// The names with commas between them, safe to print; `_` for an omitted value.
std::string name_list(std::span<const Value* const> values);
/// `Relu`, or `com.example:ScaledLinear`; safe to print.
std::string operator_name(const Node& node);
/// The graphs of a node, each with the name of its attribute.
std::vector<std::pair<std::string_view, const Graph*>> labelled_subgraphs(const Node& node);

/// Prints the inputs, a line for each node with what each analysis says of it, and the outputs.
void print_graph(const Analyses& analyses);
/// Prints what each analysis says of the whole model.
void print_summary(const Analyses& analyses);

}  // namespace onnxray::cli
