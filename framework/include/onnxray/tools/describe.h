#pragma once

// The words and figures with which the tools show a model.

#include "onnxray/analysis.h"

namespace onnxray::tools {

/// The result of an analysis that has run, or null.
template <class Result> const Result* computed(const Analyses& analyses) {
  for (const auto& [name, result] : analyses.results()) {
    if (name == Result::name) return static_cast<const Result*>(result);
  }
  return nullptr;
}

/// The proved type if shapes were inferred, otherwise the declared one.
ONNXRAY_API const Type& best_known_type(const Analyses& analyses, const Value& value);

/// `ai.onnx` for the default domain.
inline std::string domain_name(const std::string& domain) { return domain.empty() ? "ai.onnx" : domain; }
/// The names with commas between them, safe to print; `_` for an omitted value.
ONNXRAY_API std::string name_list(std::span<const Value* const> values);
/// `Relu`, or `com.example:ScaledLinear`; safe to print.
ONNXRAY_API std::string operator_name(const Node& node);
/// Whether the node is no call, and its operator is unknown or has no shape rule.
ONNXRAY_API bool lacks_shape_rule(const Registry& registry, const Node& node);
/// The graphs of a node, each with the name of its attribute.
ONNXRAY_API std::vector<std::pair<std::string_view, const Graph*>> labelled_subgraphs(const Node& node);

/// `48 B`, `1.5 MiB`
ONNXRAY_API std::string format_bytes(int64_t bytes);
/// `1 node`, `7,369 nodes`
ONNXRAY_API std::string count_of(int64_t count, std::string_view noun);

/// What the graphs and function bodies of a model hold; a body counts once, however often it is called.
struct ONNXRAY_API Inventory {
  int64_t nodes = 0;
  int64_t subgraphs = 0;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operators;

  explicit Inventory(const Model& model);
  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> most_used_first() const;

 private:
  void add(const Model& model);
  void add(const StoredTensor& tensor);
};

/// The producer, versions and sizes, each with a label.
ONNXRAY_API std::vector<std::pair<std::string, std::string>> model_facts(const Model& model,
                                                                         const Inventory& inventory);

}  // namespace onnxray::tools
