#include "precision/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "onnxray/flow/walk.h"
#include "onnxray/json.h"
#include "precision/census.h"
#include "precision/ranking.h"

namespace onnxray::analyses {
namespace {

using FindingKind = Precision::Finding::Kind;

struct KindWords {
  std::string_view key;
  std::string_view label;
  std::string_view counted;
};

/// In the order of the kinds.
constexpr std::array<KindWords, 8> kind_words{{
    {"seen_overflow", "seen to overflow float16", "seen to overflow"},
    {"oversized_input", "too large for float16", "oversized inputs"},
    {"oversized_constant", "too large for float16", "oversized constants"},
    {"vanishing_value", "vanishes in float16", "vanishing values"},
    {"seen_vanishing", "seen to vanish in float16", "seen to vanish"},
    {"vanishing_constant", "vanishes in float16", "vanishing constants"},
    {"first_overflow", "can be the first to overflow float16", "can overflow first"},
    {"possible_overflow", "can overflow float16", "can overflow later"},
}};

const KindWords& words_for(FindingKind kind) { return kind_words.at(static_cast<size_t>(kind)); }

/// Four digits, rounded away from the range's inside, so that the printed range still holds.
std::string end_text(double end, double outward) {
  if (end == 0 || !std::isfinite(end) || (end == std::trunc(end) && std::fabs(end) < 1e6))
    return fmt::format("{:g}", end + 0.0);
  const double unit = std::pow(10.0, std::floor(std::log10(std::fabs(end))) - 3);
  const double rounded = outward * std::ceil(outward * end / unit - 1e-9) * unit;
  return fmt::format("{:.4g}", std::isfinite(rounded) ? rounded : end);
}

std::string range_text(const ValueRange& range) {
  return fmt::format("[{}, {}]", end_text(range.low, -1), end_text(range.high, 1));
}

/// An end that is infinite is null.
Json range_json(const ValueRange& range) { return Json::array().push(range.low).push(range.high); }

std::string size_text(double magnitude) { return std::isinf(magnitude) ? "any size" : end_text(magnitude, 1); }

Json finding_json(const Precision::Finding& finding) {
  Json item = Json::object().add("kind", words_for(finding.kind).key).add("minor", finding.is_minor);
  if (finding.node != nullptr)
    item.add("node", finding.node->name())
        .add("op_type", finding.node->op_type())
        .add("place", finding.description.place);
  if (finding.value != nullptr) item.add("value", finding.value->name());
  if (!finding.attribute.empty()) item.add("attribute", finding.attribute);
  item.add("magnitude", finding.magnitude);
  if (finding.total > 0) item.add("lost", finding.lost).add("total", finding.total);
  item.add("message", finding.description.message);
  Json alike = Json::array();
  for (const Precision::Finding& other : finding.alike) alike.push(finding_json(other));
  if (!finding.alike.empty()) item.add("alike", std::move(alike));
  return item;
}

}  // namespace

PrecisionReport::PrecisionReport(const AnalysisContext& context, const Shapes& shapes, Bounds bounds)
    : registry_(&context.registry()), model_(&context.model()), shapes_(&shapes), settings_(context.settings()) {
  possible = std::move(bounds.possible);
  seen = ValueMap<std::optional<ValueRange>>(*model_);
  found_ = std::move(bounds.findings);
  finite_ = std::move(bounds.finite);
  without_rule = std::move(bounds.without_rule);
  arrange();
}

bool PrecisionReport::has_numbers(const Value& value) const {
  const ElementType type = innermost_element_type(shapes_->type(value));
  return is_floating(type) || is_integer(type);
}

bool PrecisionReport::is_float(const Value* value) const {
  return value != nullptr && is_floating(innermost_element_type(shapes_->type(*value)));
}

std::string PrecisionReport::explain(const Finding& finding) const {
  const std::string size = size_text(finding.magnitude);
  if (finding.total > 0) {
    std::string subject = finding.value != nullptr ? in_quotes(finding.value->name()) : "a constant in the function";
    if (!finding.attribute.empty()) subject = "the attribute " + in_quotes(finding.attribute);
    const std::string_view fate = finding.kind == FindingKind::OversizedConstant ? "infinite" : "0";
    if (finding.total == 1)
      return fmt::format("{}, of size {:.4g}, would be {} in float16", subject, finding.magnitude, fate);
    return fmt::format("{} of the {} nonzero numbers of {}, of sizes up to {:.4g}, would be {} in float16",
                       finding.lost, finding.total, subject, finding.magnitude, fate);
  }
  const std::string subject = finding.value != nullptr ? in_quotes(finding.value->name()) : "a value in the function";
  if (finding.kind == FindingKind::SeenOverflow)
    return fmt::format("{} reached {} in a sample run, past float16's 65504", subject, end_text(finding.magnitude, 1));
  if (finding.kind == FindingKind::OversizedInput)
    return fmt::format("the input {} reaches {}, past float16's 65504", subject, size);
  if (finding.kind == FindingKind::VanishingValue || finding.kind == FindingKind::SeenVanishing) {
    const std::string_view verb = finding.kind == FindingKind::SeenVanishing ? "was seen to be" : "is";
    if (finding.value == nullptr)
      return fmt::format("{} can be as small as {:.4g}, which is 0 in float16", subject, finding.magnitude);
    if (finding.value->producer() == finding.node)
      return fmt::format("{} {} at most {:.4g}, so all of it would be 0 in float16", subject, verb, finding.magnitude);
    return fmt::format("{} {} as small as {:.4g}, which is 0 in float16 and makes this node's result infinite", subject,
                       verb, finding.magnitude);
  }
  std::string text = finding.kind == FindingKind::FirstOverflow
                         ? fmt::format("{} can reach {}, past float16's 65504", subject, size)
                         : fmt::format("{} can reach {} from inputs that fit float16", subject, size);
  if (finding.value != nullptr && seen[*finding.value]) text += "; seen " + range_text(*seen[*finding.value]);
  return text;
}

void PrecisionReport::arrange() {
  std::vector<Finding> all = seen_to_vanish();
  all.insert(all.end(), found_.begin(), found_.end());
  for (Finding& finding : all)
    finding.description = {finding.node != nullptr ? finding.node->place() : "", explain(finding)};
  findings = rank_findings(std::move(all));

  verdicts_ = NodeMap<std::optional<FindingKind>>(*model_);
  const auto judge = [&](const Finding& finding) {
    if (finding.node != nullptr && !verdicts_[*finding.node]) verdicts_[*finding.node] = finding.kind;
  };
  for (Finding& finding : findings) {
    judge(finding);
    std::ranges::for_each(finding.alike, judge);
    if (!finding.alike.empty()) finding.description.message += fmt::format(" (and {} alike)", finding.alike.size());
  }
}

void PrecisionReport::annotate(Model& model) const {
  for (const Graph* graph : model_->graphs()) {
    for (const Node* node : graph->nodes()) {
      if (const auto verdict = verdicts_[*node]) model.edit(*node).metadata().set(finding_key, words_for(*verdict).key);
      for_each_present(node->outputs(), [&](const Value& output) {
        const ValueRange& range = possible[output];
        if (has_numbers(output) && (std::isfinite(range.low) || std::isfinite(range.high)))
          model.edit(output).metadata().set(range_key, fmt::format("{}:{}", range.low, range.high));
      });
    }
  }
}

std::string PrecisionReport::describe(const Node& node) const {
  std::vector<std::string> parts;
  for_each_present(node.outputs(), [&](const Value& output) {
    if (!is_float(&output)) return;
    parts.push_back("possible " + range_text(possible[output]));
    if (seen[output]) parts.push_back("seen " + range_text(*seen[output]));
  });
  if (const auto verdict = verdicts_[node]) parts.emplace_back(words_for(*verdict).label);
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<std::string> PrecisionReport::summary() const {
  constexpr size_t most_shown = 5;
  std::array<size_t, kind_words.size()> counts{};
  size_t minor = 0;
  for (const Finding& finding : findings) ++(finding.is_minor ? minor : counts.at(static_cast<size_t>(finding.kind)));
  std::vector<std::string> parts;
  for (size_t kind = 0; kind < counts.size(); ++kind) {
    if (counts[kind] > 0) parts.push_back(fmt::format("{} ({})", kind_words[kind].counted, counts[kind]));
  }
  if (minor > 0) parts.push_back(fmt::format("minor findings ({})", minor));
  if (!without_rule.empty()) parts.push_back(fmt::format("no range rule ({})", without_rule.size()));
  std::vector<std::string> lines{parts.empty() ? "nothing overflows or vanishes in float16 if the inputs fit it"
                                               : fmt::format("in float16: {}", fmt::join(parts, ", "))};
  for (size_t index = 0; index < std::min(findings.size(), most_shown); ++index)
    lines.push_back(findings[index].description.to_string());
  if (findings.size() > most_shown)
    lines.push_back(fmt::format("and {} more, which `onnxray precision` lists", findings.size() - most_shown));
  return lines;
}

void PrecisionReport::model_json(Json& object) const {
  Json list = Json::array();
  for (const Finding& finding : findings) list.push(finding_json(finding));
  Json places = Json::array();
  for (const Node* node : without_rule) places.push(node->place());
  object.add("precision", Json::object()
                              .add("samples", sample_count)
                              .add("findings", std::move(list))
                              .add("without_rule", std::move(places)));
}

void PrecisionReport::value_json(const Value& value, Json& object) const {
  if (!has_numbers(value)) return;
  object.add("possible", range_json(possible[value]));
  if (seen[value]) object.add("seen", range_json(*seen[value]));
}

}  // namespace onnxray::analyses
