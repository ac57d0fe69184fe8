// The `constant` analysis: what is the same in every run.

#include <fmt/format.h>

#include "onnxray/flow/stages.h"
#include "onnxray/flow/walk.h"
#include "onnxray/json.h"
#include "onnxray/plugin.h"
#include "onnxray/results/constants.h"

namespace onnxray::analyses {
namespace {

constexpr std::string_view constant_key = "onnx_light.constant";

class ConstantsReport final : public Constants {
 public:
  explicit ConstantsReport(const AnalysisContext& context) : graphs_(context.model().graphs()) {
    const Stages stages(context.registry(), context.model());
    values = ValueMap<bool>(context.model());
    nodes = NodeMap<bool>(context.model());
    for (const Graph* graph : all_graphs(context.model())) {
      for_each_defined(*graph, [&](const Value& value) { values[value] = stages[value] == Stage::Constant; });
      for (const Node* node : graph->nodes()) nodes[*node] = stages[*node] == Stage::Constant;
    }
  }

  void annotate(Model& model) const override {
    const auto mark = [&](const auto& part) {
      if ((*this)[part]) model.edit(part).metadata().set(constant_key, "1");
    };
    for (const Graph* graph : graphs_) {
      for_each_defined(*graph, mark);
      for (const Node* node : graph->nodes()) mark(*node);
    }
  }

  [[nodiscard]] std::string describe(const Node& node) const override { return nodes[node] ? "constant" : ""; }

  [[nodiscard]] std::vector<std::string> summary() const override {
    size_t total = 0;
    size_t constant = 0;
    for (const Graph* graph : graphs_) {
      total += graph->nodes().size();
      for (const Node* node : graph->nodes()) constant += nodes[*node] ? 1 : 0;
    }
    return {fmt::format("{} of {} nodes are constant", constant, total)};
  }

  void node_json(const Node& node, Json& object) const override { object.add("constant", nodes[node]); }
  void value_json(const Value& value, Json& object) const override { object.add("constant", values[value]); }

 private:
  std::vector<const Graph*> graphs_;
};

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("constant", registry) {
  using namespace onnxray;
  registry.analysis(Constants::name)
      .description("The values and nodes that are the same in every run")
      .annotation_keys({analyses::constant_key})
      .run([](AnalysisContext& context) { return std::make_unique<analyses::ConstantsReport>(context); });
}
