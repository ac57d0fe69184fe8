// The `memory` analysis: an order for the nodes, and one arena for their tensors.

#include <fmt/format.h>

#include <algorithm>

#include "memory/make_plan.h"
#include "memory/omissions.h"
#include "onnxray/backend.h"
#include "onnxray/flow/walk.h"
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
    if (unbounded.empty()) lines.push_back(fmt::format("{} bytes in all", total_bytes()));
    for (const std::string& phrase : left_out) lines.push_back("not counted: " + phrase);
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
    object.add("backend_bytes", backend_bytes).add("session_bytes", session_bytes ? Json(*session_bytes) : Json());
    object.add("total_bytes", total_bytes()).add("peak", peak_json(positions));
    add_omissions(object);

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

  void add_omissions(Json& object) const {
    Json names = Json::array();
    for (const Value* value : uncounted) names.push(value->name());
    Json sizes = Json::array();
    for (const auto& [size, node, reason] : open_sizes)
      sizes.push(Json::object().add("name", size).add("place", node->place()).add("reason", reason));
    object.add("is_complete", is_complete()).add("left_out", left_out);
    object.add("uncounted", std::move(names)).add("open_sizes", std::move(sizes));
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

/// What the backend expects its session to need, or else why that is not known.
struct Estimate {
  std::optional<Footprint> footprint = {};
  std::string obstacle = {};
};

Estimate ask_backend(const AnalysisContext& context, const MemoryPlan& plan) {
  const auto& backend = context.option<std::string>("backend");
  const std::vector<std::string> names =
      backend.empty() ? std::vector<std::string>() : context.registry().backend_names();
  if (!backend.empty() && backend != SessionOptions().backend && std::ranges::count(names, backend) == 0)
    throw Error("there is no backend " + in_quotes(backend) + did_you_mean(backend, names));
  if (backend.empty() || !plan.unbounded.empty()) return {};
  try {
    return {
        estimate_footprint(context.registry(), context.model(), {.backend = backend, .analysis = context.settings()})};
  } catch (const Error& error) {
    return {.obstacle = error.diagnostic().message};
  }
}

void complete_total(const AnalysisContext& context, const Shapes& shapes, MemoryPlan& plan) {
  const auto [footprint, obstacle] = ask_backend(context, plan);
  if (footprint) {
    int64_t bytes = plan.input_bytes;
    for (const int64_t part : {footprint->weight_bytes, footprint->tensor_bytes, footprint->scratch_bytes})
      bytes = add_bytes(bytes, std::max<int64_t>(part, 0));
    plan.session_bytes = bytes;
    plan.backend_bytes = std::max<int64_t>(bytes - plan.total_bytes(), 0);
  }
  if (!footprint || !footprint->is_complete) leave_out_calls(context.model(), shapes, plan);
  plan.left_out = describe_uncounted(shapes, plan);
  if (!footprint)
    plan.left_out.push_back("a backend's repacked weights and scratch space" +
                            (obstacle.empty() ? "" : ": " + obstacle));
  plan.left_out.emplace_back("the process itself: its code, its threads and the allocator's slack");
}

std::unique_ptr<AnalysisResult> analyze_memory(AnalysisContext& context) {
  const Model& model = context.model();
  const auto& shapes = context.get<Shapes>();
  // A bound that the user states is meant, however large the tensors then are.
  const bool has_stated_bounds = !shapes.inference().inputs().inner_dims().empty();
  const PlanOptions options{context.option<bool>("reorder"), context.option<bool>("inplace"),
                            has_stated_bounds ? Interval::no_high : context.option<int64_t>("largest_bound")};
  MemoryPlan plan = make_plan(context.registry(), model, shapes, options);
  complete_total(context, shapes, plan);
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
      .option("backend", std::string("cpu"), "The backend whose session the total must cover; empty for none")
      .run(analyses::analyze_memory);
}
