// The `memory` analysis: an order for the nodes, and one arena for their tensors.

#include <fmt/format.h>

#include "common/constness.h"
#include "common/walk.h"
#include "memory/make_plan.h"
#include "onnxray/json.h"
#include "onnxray/plugin.h"

namespace onnxray::analyses {
namespace {

/// These differ from `Node::index` if loading had to sort the nodes. Ids keep the order of the file.
NodeMap<size_t> positions_in_file(const Graph& graph) {
  std::vector<const Node*> nodes(graph.nodes().begin(), graph.nodes().end());
  std::sort(nodes.begin(), nodes.end(), [](const Node* a, const Node* b) { return a->id() < b->id(); });
  NodeMap<size_t> positions(graph.model());
  for (size_t i = 0; i < nodes.size(); ++i) positions[*nodes[i]] = i;
  return positions;
}

class MemoryReport final : public MemoryPlan {
 public:
  MemoryReport(MemoryPlan plan, const Graph& graph) : MemoryPlan(std::move(plan)), graph_(&graph) {}

  [[nodiscard]] std::string describe(const Node& node) const override {
    std::vector<std::string> places;
    for_each_present(node.outputs(), [&](const Value& value) {
      if ((*this)[value].in_arena()) places.push_back(fmt::format("@{}", (*this)[value].offset));
    });
    return fmt::to_string(fmt::join(places, ", "));
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    std::vector<std::string> lines = {
        fmt::format("an arena of {} bytes; the lower bound is {}", arena_bytes, lower_bound)};
    if (!unbounded.empty()) lines.push_back(fmt::format("leaves out what grows with {}", fmt::join(unbounded, ", ")));
    return lines;
  }

  void model_json(Json& object) const override {
    const NodeMap<size_t> positions = positions_in_file(*graph_);
    Json indices = Json::array();
    for (const Node* node : order) indices.push(positions[*node]);
    object.add("order", std::move(indices)).add("arena_bytes", arena_bytes);
    add_buffers(object);
    object.add("lower_bound", lower_bound).add("file_order_bound", file_order_bound);
    object.add("weight_bytes", weight_bytes).add("input_bytes", input_bytes).add("outside_bytes", outside_bytes);
    object.add("total_bytes", total_bytes()).add("peak", peak_json(positions));

    Json limits = Json::object();
    for (const auto& [dim, range] : ranges) {
      limits.add(dim, Json::array().push(range.low).push(range.high == Interval::no_high ? Json() : Json(range.high)));
    }
    object.add("ranges", std::move(limits)).add("unbounded", unbounded);
    object.add("peak_formula", formula_json()).add("formula_is_exact", formula_is_exact);
  }

 private:
  void add_buffers(Json& object) const {
    Json buffers = Json::object();
    Json dynamic = Json::array();
    for_each_defined(*graph_, [&](const Value& value) {
      const Placement& place = (*this)[value];
      if (place.kind == Placement::Kind::Dynamic) dynamic.push(value.name());
      if (!place.in_arena()) return;
      Json entry = Json::object().add("offset", place.offset).add("bytes", place.bytes);
      if (place.kind != Placement::Kind::Own) {
        entry.add(place.kind == Placement::Kind::View ? "view_of" : "overwrites",
                  value.producer()->input(place.input)->name());
      }
      buffers.add(value.name(), std::move(entry));
    });
    object.add("buffers", std::move(buffers)).add("dynamic", std::move(dynamic));
  }

  [[nodiscard]] Json peak_json(const NodeMap<size_t>& positions) const {
    if (peak_node == nullptr) return {};
    Json names = Json::array();
    for (const Value* value : peak_values) names.push(value->name());
    return Json::object().add("node", positions[*peak_node]).add("place", peak_node->place()).add("values", names);
  }

  [[nodiscard]] Json formula_json() const {
    if (peak_formula.empty()) return {};
    std::string text = peak_formula.back().to_string();
    for (size_t i = peak_formula.size() - 1; i-- > 0;)
      text = fmt::format("max({}, {})", peak_formula[i].to_string(), text);
    return text;
  }

  const Graph* graph_;
};

std::unique_ptr<AnalysisResult> analyze_memory(AnalysisContext& context) {
  const Model& model = context.model();
  const PlanOptions options{context.option<bool>("reorder"), context.option<bool>("inplace"),
                            context.option<int64_t>("largest_bound")};
  MemoryPlan plan =
      make_plan(context.registry(), model, context.get<Shapes>(), find_constants(context.registry(), model), options);
  return std::make_unique<MemoryReport>(std::move(plan), model.graph());
}

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("memory", registry) {
  using namespace onnxray;
  registry.analysis(MemoryPlan::name)
      .description("An order of the nodes with a low peak, and a place in one arena for each tensor")
      .needs(Shapes::name)
      .option("reorder", true, "Choose the order of the nodes; otherwise keep the file's")
      .option("inplace", true, "Write outputs over inputs where that is safe")
      .option("largest_bound", int64_t{1} << 30, "The most bytes to set aside for a tensor whose size depends on data")
      .run(analyses::analyze_memory);
}
