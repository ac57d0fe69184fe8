// The `shape_tag` analysis: which values are sizes, axes or plain data.

#include <fmt/format.h>

#include <array>

#include "onnxray/flow/walk.h"
#include "onnxray/json.h"
#include "onnxray/plugin.h"
#include "shape_tag/find_tags.h"

namespace onnxray::analyses {
namespace {

constexpr std::string_view value_tag_key = "onnx_light.value_tag";
constexpr std::string_view node_tag_key = "onnx_light.node_tag";

class ShapeTagsReport final : public ShapeTags {
 public:
  explicit ShapeTagsReport(AnalysisContext& context)
      : ShapeTags(find_tags(context.registry(), context.model(), context.find<Shapes>())),
        graphs_(context.model().graphs()) {}

  void annotate(Model& model) const override {
    const auto write = [&](const auto& part, std::string_view key) {
      model.edit(part).metadata().set(key, name_of((*this)[part]));
    };
    for (const Graph* graph : graphs_) {
      for_each_defined(*graph, [&](const Value& value) { write(value, value_tag_key); });
      for (const Node* node : graph->nodes()) write(*node, node_tag_key);
    }
  }

  [[nodiscard]] std::string describe(const Node& node) const override { return std::string(name_of(nodes[node])); }

  [[nodiscard]] std::vector<std::string> summary() const override {
    std::array<size_t, 4> counts = {};
    for (const Graph* graph : graphs_) {
      for_each_defined(*graph, [&](const Value& value) { ++counts.at(static_cast<size_t>(values[value])); });
    }
    return {
        fmt::format("values: {} weight, {} shape, {} axes, {} ambiguous", counts[0], counts[1], counts[2], counts[3])};
  }

  void node_json(const Node& node, Json& object) const override { object.add("tag", name_of(nodes[node])); }
  void value_json(const Value& value, Json& object) const override { object.add("tag", name_of(values[value])); }

 private:
  std::vector<const Graph*> graphs_;
};

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("shape_tag", registry) {
  using namespace onnxray;
  registry.analysis(ShapeTags::name)
      .description("Whether each value holds sizes, axes or plain data")
      .uses(Shapes::name)
      .annotation_keys({analyses::value_tag_key, analyses::node_tag_key})
      .run([](AnalysisContext& context) { return std::make_unique<analyses::ShapeTagsReport>(context); });
}
