// The `cost` analysis: presents the counts.

#include <fmt/format.h>

#include "cost/count.h"
#include "onnxray/plugin.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/amounts.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/results_json.h"

namespace onnxray::analyses {
namespace {

constexpr std::string_view macs_key = "onnxray.macs";

Json formula_json(const Dim& size) { return size.is_unknown() ? Json() : Json(tools::formula_of(size)); }

/// An amount that is not exact is null. `bounds` has what else is known of each that is no number.
Json with_tally(Json object, const Tally& tally) {
  Json bounds = Json::object();
  bool has_bounds = false;
  for (const auto& [key, amount] :
       {std::pair("macs", &tally.macs), {"other_ops", &tally.other_ops}, {"bytes_moved", &tally.bytes_moved}}) {
    object.add(key, amount->is_exact() ? formula_json(amount->most) : Json());
    const bool has_limit = amount->limit != Interval::no_high;
    if (amount->is_exact() && (amount->most.is_integer() || !has_limit)) continue;
    Json own = Json::object().add("least", formula_json(amount->least)).add("most", formula_json(amount->most));
    bounds.add(key, std::move(own).add("limit", has_limit ? Json(amount->limit) : Json()));
    has_bounds = true;
  }
  object.add("parameters", tally.parameters).add("weight_bytes", tally.weight_bytes);
  if (has_bounds) object.add("bounds", std::move(bounds));
  return object;
}

Json layer_json(const Cost::OfLayer& layer) {
  Json nodes = Json::array();
  for (const Node* node : layer.nodes) nodes.push(node->index_in_file());
  Json object = Json::object().add("name", layer.name).add("last", layer.last->index_in_file());
  return with_tally(std::move(object), layer.tally).add("nodes", std::move(nodes));
}

class CostReport final : public Cost {
 public:
  explicit CostReport(const Model& model) : graphs_(model.graphs()) {}

  void annotate(Model& model) const override {
    for (const Graph* graph : graphs_) {
      for (const Node* node : graph->nodes()) {
        const Amount& macs = nodes[*node].macs;
        if (macs.is_exact() && macs.most != 0 && macs.most.is_exact())
          model.edit(*node).metadata().set(macs_key, tools::formula_of(macs.most));
      }
    }
  }

  [[nodiscard]] std::string describe(const Node& node) const override {
    const Tally& own = nodes[node];
    std::vector<std::string> parts;
    if (own.macs.most != 0) parts.push_back(tools::format_amount(own.macs) + " MACs");
    if (own.other_ops.most != 0) parts.push_back(tools::format_amount(own.other_ops) + " other ops");
    if (own.bytes_moved.most != 0) parts.push_back(tools::format_amount(own.bytes_moved) + " bytes moved");
    return fmt::to_string(fmt::join(parts, ", "));
  }

  [[nodiscard]] std::vector<std::string> summary() const override {
    std::vector<std::string> lines = {"multiply-accumulates: " + tools::format_amount(total.macs),
                                      "other arithmetic: " + tools::format_amount(total.other_ops),
                                      "bytes moved: " + tools::format_amount(total.bytes_moved, tools::format_bytes),
                                      "parameters: " + tools::format_count(total.parameters)};
    if (!uncounted.empty())
      lines.push_back("not counted: " + Diagnostic{uncounted[0].place, uncounted[0].message}.to_string());
    if (uncounted.size() > 1) lines.back() += "; and " + tools::count_of(std::ssize(uncounted) - 1, "more node");
    return lines;
  }

  void model_json(Json& object) const override { object.add("cost", totals_json()); }
  void node_json(const Node& node, Json& object) const override {
    object.add("cost", with_tally(Json::object(), nodes[node]));
  }

  [[nodiscard]] Json json() const override {
    Json list = Json::array();
    for (const Node* node : graphs_.front()->nodes()) {
      Json object = Json::object().add("node", node->index_in_file()).add("name", node->name());
      list.push(with_tally(std::move(object).add("operator", tools::operator_name(*node)), nodes[*node]));
    }
    return totals_json().add("nodes", std::move(list));
  }

 private:
  [[nodiscard]] Json totals_json() const {
    Json by_operator = Json::array();
    for (const auto& [operator_name, count, tally] : operators)
      by_operator.push(with_tally(Json::object().add("operator", operator_name).add("count", count), tally));
    Json by_stack = Json::array();
    for (const std::vector<OfLayer>& stack : stacks) {
      Json layers = Json::array();
      for (const OfLayer& layer : stack) layers.push(layer_json(layer));
      by_stack.push(std::move(layers));
    }
    return with_tally(Json::object(), total)
        .add("uncounted", tools::diagnostics_json(uncounted))
        .add("operators", std::move(by_operator))
        .add("stacks", std::move(by_stack))
        .add("outside_layers", with_tally(Json::object(), outside_layers));
  }

  std::vector<const Graph*> graphs_;
};

std::unique_ptr<AnalysisResult> analyze_cost(AnalysisContext& context) {
  auto result = std::make_unique<CostReport>(context.model());
  count_costs(context.registry(), context.model(), context.get<Shapes>().inference(), *result);
  return result;
}

}  // namespace
}  // namespace onnxray::analyses

ONNXRAY_PLUGIN("cost", registry) {
  registry.analysis(onnxray::Cost::name)
      .description("Arithmetic, bytes moved and parameters, by node, operator and layer")
      .needs(onnxray::Shapes::name)
      .annotation_keys({onnxray::analyses::macs_key})
      .run(onnxray::analyses::analyze_cost);
}
