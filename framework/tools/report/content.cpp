#include "report/content.h"

#include <fmt/format.h>

#include "onnxray/flow/walk.h"
#include "onnxray/results/constants.h"
#include "onnxray/results/cost.h"
#include "onnxray/results/inplace.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/results/shape_tags.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/diff.h"
#include "report/diagram.h"
#include "report/formulas.h"

namespace onnxray::tools {
namespace {

Json pair_json(std::string_view label, std::string_view text) {
  return Json::array().push(printable(label)).push(printable(text));
}

Json texts_json(std::span<const Diagnostic> diagnostics) {
  Json texts = Json::array();
  for (const Diagnostic& one : diagnostics) texts.push(one.to_string());
  return texts;
}

std::string likeness_text(const Likeness& likeness) {
  std::string text(name_of(likeness.status));
  if (likeness.counterpart != nullptr) text += ", against " + in_quotes(likeness.counterpart->name());
  if (likeness.error) text += fmt::format(", error {:.2g}", *likeness.error);
  if (likeness.added_error) text += fmt::format(", of which it adds {:.2g}", *likeness.added_error);
  return text;
}

Json ids_json(std::span<const Value* const> values) {
  Json ids = Json::array();
  for (const Value* value : values) ids.push(value == nullptr ? Json() : Json(value->id()));
  return ids;
}

/// Empty for graphs, which are drawn, and for the rare kinds.
std::string attribute_text(const AttributeValue& value) {
  constexpr size_t most_items = 16;
  const auto spell = [&]<class T>(const T& content) -> std::string {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return fmt::to_string(content);
    } else if constexpr (std::is_same_v<T, TensorPtr>) {
      return fmt::format("{}[{}]", name_of(content->element_type()), fmt::join(content->shape(), ", "));
    } else if constexpr (std::is_same_v<T, Sizes> || std::is_same_v<T, std::vector<float>> ||
                         std::is_same_v<T, std::vector<std::string>>) {
      const auto shown = std::span(content).first(std::min(content.size(), most_items));
      return fmt::format("[{}{}]", fmt::join(shown, ", "), shown.size() < content.size() ? ", ..." : "");
    } else {
      return {};
    }
  };
  return shortened(std::visit(spell, value), 200);
}

class ContentWriter {
 public:
  explicit ContentWriter(const ReportSubject& subject)
      : subject_(subject),
        model_(subject.analyses.model()),
        shapes_(*computed<Shapes>(subject.analyses)),
        tags_(computed<ShapeTags>(subject.analyses)),
        constants_(computed<Constants>(subject.analyses)),
        in_place_(computed<InPlace>(subject.analyses)),
        cost_(computed<Cost>(subject.analyses)),
        formulas_(shapes_.inference().input_dims()) {}

  Json write() {
    Json content = Json::object().add("title", printable(subject_.title));
    add_overview(content);
    content.add("dims", dims()).add("requirements", requirements());
    add_graphs(content);
    const auto* plan = subject_.bound == nullptr ? nullptr : computed<MemoryPlan>(*subject_.bound);
    content.add("memory", plan == nullptr ? Json() : memory(*plan));
    content.add("cost", cost_ == nullptr ? Json() : cost())
        .add("diff", subject_.diff == nullptr ? Json() : diff(*subject_.diff));
    return std::move(content).add("formulas", formulas_.json());
  }

 private:
  void add_overview(Json& content) const {
    Json facts = Json::array();
    for (const auto& [label, text] : model_facts(model_, Inventory(model_))) facts.push(pair_json(label, text));
    Json findings = Json::array();
    for (const auto& [name, result] : subject_.analyses.results()) {
      if (name == Cost::name) continue;  // it has its own section
      std::vector<std::string> lines = result->summary();
      if (name == Shapes::name) lines.resize(1);  // the others are about dimensions, which have their own section
      findings.push(pair_json(name, fmt::to_string(fmt::join(lines, "; "))));
    }
    content.add("facts", std::move(facts))
        .add("findings", std::move(findings))
        .add("warnings", texts_json(subject_.warnings));
  }

  [[nodiscard]] Json dims() const {
    Json list = Json::array();
    for (const auto& [name, range] : shapes_.inference().input_dims()) {
      list.push(Json::object()
                    .add("name", printable(name))
                    .add("low", range.low)
                    .add("high", range.high == Interval::no_high ? Json() : Json(range.high))
                    .add("size", subject_.sizes.at(name)));
    }
    return list;
  }

  Json requirements() {
    Json list = Json::array();
    for (const auto& [condition, node, reason] : shapes_.inference().requirements()) {
      Json alternatives = Json::array();
      for (const auto& [kind, difference] : condition.alternatives()) {
        const char* relation = kind == Comparison::Kind::Zero ? "==" : kind == Comparison::Kind::NonZero ? "!=" : ">=";
        alternatives.push(Json::array().push(formulas_.number_of(difference)).push(relation));
      }
      list.push(Json::object()
                    .add("text", printable(condition.to_string()))
                    .add("node", &node->graph().model() == &model_ ? Json(node->id()) : Json())
                    .add("reason", printable(node->place() + ": " + reason))
                    .add("any", std::move(alternatives)));
    }
    return list;
  }

  void add_graphs(Json& content) {
    std::vector<Json> nodes(model_.node_capacity());
    std::vector<Json> values(model_.value_capacity());
    for (const Graph* graph : model_.graphs()) {
      for (const Node* node : graph->nodes()) nodes[node->id()] = node_entry(*node);
      for_each_defined(*graph, [&](const Value& value) { values[value.id()] = value_entry(value); });
    }
    for (const auto& [key, entries] : {std::pair("nodes", &nodes), std::pair("values", &values)}) {
      Json list = Json::array();
      for (Json& entry : *entries) list.push(std::move(entry));
      content.add(key, std::move(list));
    }
  }

  Json node_entry(const Node& node) {
    Json attributes = Json::array();
    for (const Attribute& attribute : node.attributes()) {
      const std::string text = attribute_text(attribute.value);
      if (!text.empty()) attributes.push(pair_json(attribute.name, text));
    }
    Json notes = Json::array();
    for (const auto& [name, result] : subject_.analyses.results()) {
      if (const std::string said = result->describe(node); !said.empty()) notes.push(pair_json(name, said));
    }
    const bool is_compared = subject_.diff != nullptr && node.graph().parent() == nullptr;
    if (is_compared) notes.push(pair_json("diff", likeness_text(subject_.diff->nodes[node])));
    Json entry = Json::object().add("op", operator_name(node)).add("name", printable(node.name()));
    entry.add("index", node.index_in_file())
        .add("inputs", ids_json(node.inputs()))
        .add("outputs", ids_json(node.outputs()));
    entry.add("attributes", std::move(attributes)).add("notes", std::move(notes));
    if (const Node* parent = node.graph().parent()) entry.add("parent", parent->id());
    if (tags_ != nullptr) entry.add("tag", name_of((*tags_)[node]));
    if (constants_ != nullptr && (*constants_)[node]) entry.add("constant", true);
    if (in_place_ != nullptr && (*in_place_)[node]) entry.add("inPlace", true);
    if (cost_ != nullptr && cost_->nodes[node].macs.most != 0) entry.add("macs", amount(cost_->nodes[node].macs));
    if (is_compared) entry.add("likeness", name_of(subject_.diff->nodes[node].status));
    return entry;
  }

  Json value_entry(const Value& value) {
    const Type& type = shapes_.type(value);
    Json entry = Json::object().add("name", printable(value.name()));
    if (!value.producer()) entry.add("role", value.initializer() ? "initializer" : "input");
    bool is_exact = type.is_tensor() && type.shape;
    if (is_exact) {
      Json shape = Json::array();
      for (const Dim& dim : *type.shape) {
        shape.push(formulas_.number_of(dim));
        is_exact = is_exact && !dim.is_unknown() && dim.is_exact();
      }
      entry.add("type", name_of(type.element_type)).add("shape", std::move(shape));
    } else {
      entry.add("type", printable(type.to_string()));
    }
    if (!is_exact && subject_.bound != nullptr) {  // more may be proved where the sizes are known
      entry.add("typeAtStart", printable(best_known_type(*subject_.bound, value).to_string()));
    }
    return entry;
  }

  Json amount(const Amount& amount) {
    return Json::array().push(formulas_.number_of(amount.least)).push(formulas_.number_of(amount.most));
  }

  Json cost() {
    const Tally& total = cost_->total;
    Json entry = Json::object().add("macs", amount(total.macs));
    entry.add("otherOps", amount(total.other_ops));
    entry.add("bytesMoved", amount(total.bytes_moved));
    return std::move(entry).add("uncounted", texts_json(cost_->uncounted));
  }

  static Json diff(const ModelDiff& found) {
    std::vector<Diagnostic> lines = found.interface_changes;
    if (found.difference) {
      lines.push_back(*found.difference);
    } else if (found.verdict == ModelDiff::Verdict::Equal) {
      lines.push_back(
          {"", found.is_up_to_rounding ? "proved for all inputs, up to rounding" : "proved for all inputs"});
    } else {
      lines.push_back({"not proved", found.unproved.front().to_string()});
    }
    for (const std::string& assumed : found.assumes) lines.push_back({"", "assumes " + assumed});
    for (const std::string& run : found.runs) lines.push_back({"", "ran with " + run});
    Json ranking = Json::array();
    for (const Node* node : found.ranking)
      ranking.push(
          Json::array().push(node->id()).push(fmt::format("{:.2g}", found.nodes[*node].added_error.value_or(0))));
    Json entry = Json::object().add("verdict", name_of(found.verdict)).add("lines", texts_json(lines));
    return std::move(entry)
        .add("node", found.node != nullptr ? Json(found.node->id()) : Json())
        .add("ranking", std::move(ranking));
  }

  Json memory(const MemoryPlan& plan) {
    ValueMap<size_t> last_step(model_, plan.order.size() - 1);
    for (size_t step = 0; step < plan.order.size(); ++step) {
      for (const Value* dead : plan.release_after[*plan.order[step]]) last_step[*dead] = step;
    }
    Json order = Json::array();
    Json buffers = Json::array();
    int64_t dynamic = 0;
    for (size_t step = 0; step < plan.order.size(); ++step) {
      const Node& node = *plan.order[step];
      order.push(node.id());
      for (const Value* output : node.outputs()) {
        if (output == nullptr) continue;
        const Placement& place = plan[*output];
        dynamic += place.kind == Placement::Kind::Dynamic || place.kind == Placement::Kind::Container ? 1 : 0;
        if (!place.in_arena()) continue;
        const Dim bytes = shapes_.facts(model_.graph()).upper_bound(shapes_.type(*output).byte_size());
        Json buffer = Json::object().add("value", output->id()).add("first", step).add("last", last_step[*output]);
        buffer.add("offset", place.offset).add("bytes", place.bytes).add("formula", formulas_.number_of(bytes));
        if (place.kind == Placement::Kind::View) buffer.add("views", node.input(place.input)->id());
        if (place.kind == Placement::Kind::InPlace) buffer.add("overwrites", node.input(place.input)->id());
        buffers.push(std::move(buffer));
      }
    }
    return Json::object()
        .add("order", std::move(order))
        .add("buffers", std::move(buffers))
        .add("arena", plan.arena_bytes)
        .add("alignment", MemoryPlan::alignment)
        .add("dynamic", dynamic)
        .add("total", plan.total_bytes())
        .add("isComplete", plan.is_complete())
        .add("leftOut", plan.left_out);
  }

  const ReportSubject& subject_;
  const Model& model_;
  const Shapes& shapes_;
  const ShapeTags* tags_;
  const Constants* constants_;
  const InPlace* in_place_;
  const Cost* cost_;
  Formulas formulas_;
};

}  // namespace

Json report_content(const ReportSubject& subject) { return ContentWriter(subject).write(); }

}  // namespace onnxray::tools
