#include <fmt/format.h>

#include "onnxray/flow/dataflow.h"

namespace onnxray {

ValueTexts::ValueTexts(const Model& model, std::string analysis, std::string annotation_key)
    : graphs_(model.graphs()), analysis_(std::move(analysis)), annotation_key_(std::move(annotation_key)) {}

void ValueTexts::annotate(Model& model) const {
  if (annotation_key_.empty()) return;
  for (const Graph* graph : graphs_) {
    for_each_defined(*graph, [&](const Value& value) {
      if (const std::string own = text(value); !own.empty()) model.edit(value).metadata().set(annotation_key_, own);
    });
  }
}

std::string ValueTexts::describe(const Node& node) const {
  std::vector<std::string> texts;
  for_each_present(node.outputs(), [&](const Value& output) {
    std::string own = text(output);
    if (!own.empty()) texts.push_back(node.outputs().size() == 1 ? own : output.name() + ": " + own);
  });
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::vector<std::string> ValueTexts::summary() const {
  size_t total = 0;
  size_t marked = 0;
  for (const Graph* graph : graphs_) {
    for_each_defined(*graph, [&](const Value& value) {
      ++total;
      marked += text(value).empty() ? 0 : 1;
    });
  }
  return {fmt::format("{} of {} values", marked, total)};
}

void ValueTexts::value_json(const Value& value, Json& object) const {
  const std::string own = text(value);
  object.add(analysis_, own.empty() ? Json() : Json(own));
}

}  // namespace onnxray
