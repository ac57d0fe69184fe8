// The `inplace` analysis: which outputs can take over the storage of an input.

#include <fmt/format.h>

#include "inplace/find_reuses.h"
#include "onnxray/json.h"
#include "onnxray/plugin.h"

namespace onnxray::analyses {
namespace {

constexpr std::string_view reuse_key = "onnx_light.inplace_reuse";

std::string text_of(const std::vector<Reuse>& claims) {
  std::string text;
  for (const Reuse& reuse : claims) text += (text.empty() ? "" : ";") + reuse.to_string();
  return text;
}

class InPlaceReport final : public InPlace {
 public:
  InPlaceReport(InPlace found, const Model& model) : InPlace(std::move(found)), graphs_(model.graphs()) {}

  void annotate(Model& model) const override {
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) {
        if (!nodes[*node].empty()) model.edit(*node).metadata().set(reuse_key, text_of(nodes[*node]));
      }
    }
  }

  [[nodiscard]] std::string describe(const Node& node) const override {
    return nodes[node].empty() ? "" : "in place " + text_of(nodes[node]);
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    size_t count = 0;
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) count += nodes[*node].empty() ? 0 : 1;
    }
    return {fmt::format("{} {} can run in place", count, count == 1 ? "node" : "nodes")};
  }

  void node_json(const Node& node, Json& object) const override {
    Json list = Json::array();
    for (const Reuse& reuse : nodes[node]) {
      const char* kind = reuse.kind == Reuse::Kind::Equal ? "equal" : "greater";
      list.push(Json::object().add("output", reuse.output).add("input", reuse.input).add("kind", kind));
    }
    object.add("inplace_reuse", std::move(list));
  }

 private:
  std::vector<const Graph*> graphs_;
};

std::unique_ptr<AnalysisResult> analyze_reuse(AnalysisContext& context) {
  const Model& model = context.model();
  const bool overwrite_inputs = context.option<bool>("overwrite_inputs");
  // A runtime follows these claims whatever sizes it gets, and it would write past the end of a smaller input.
  std::optional<Shapes> shapes;
  if (const auto* usual = context.find<Shapes>()) shapes.emplace(usual->inference().strict());
  return std::make_unique<InPlaceReport>(
      find_reuses(context.registry(), model, shapes ? &*shapes : nullptr, overwrite_inputs), model);
}

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("inplace", registry) {
  using namespace onnxray;
  registry.analysis(InPlace::name)
      .description("The nodes whose output can safely take over the storage of an input")
      .uses(Shapes::name)
      .option("overwrite_inputs", false, "Let nodes write over the model's inputs, which the caller then gives up")
      .annotation_keys({analyses::reuse_key})
      .run(analyses::analyze_reuse);
}
