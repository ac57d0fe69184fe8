// The part of PrecisionReport that runs the model.

#include <fmt/format.h>

#include <cmath>

#include "common/walk.h"
#include "precision/census.h"
#include "precision/report.h"

namespace onnxray::analyses {

/// Adds what one run computes to a report.
class PrecisionReport::Watcher final : public RunObserver {
 public:
  explicit Watcher(PrecisionReport& report)
      : report_(report), originals_(report.model_->value_capacity()), too_large_(*report.model_) {
    for (const Graph* graph : report.model_->graphs()) {
      for_each_defined(*graph, [&](const Value& value) { originals_[value.id()] = &value; });
      for (const Value* weight : graph->initializers())
        too_large_[*weight] = is_beyond(*weight, report.possible[*weight]);
      for (const Node* node : graph->nodes()) {
        for_each_present(node->outputs(), [&](const Value& output) {
          too_large_[output] = (*report.shapes_)[output].content && is_beyond(output, report.possible[output]);
        });
      }
    }
  }

  // The session has a clone of the model, whose values have the same ids. Those in a function's body are not ours.
  [[nodiscard]] bool wants(const Value& value) const override {
    return &value.graph().model() == &report_.session_->model();
  }
  void computed(const Value& value, const Datum& datum) override { record(*originals_.at(value.id()), datum); }

  std::optional<ValueRange> record(const Value& value, const Datum& datum) {
    Census census;
    census.add(datum);
    const std::optional<ValueRange> range = census.range();
    too_large_[value] = range && is_beyond(value, *range);
    if (!range) return range;
    report_.seen[value] = hull(report_.seen[value].value_or(*range), *range);
    const Node* node = value.producer();
    if (node == nullptr || !too_large_[value] || has_subgraphs(*node) || (*report_.shapes_)[value].content)
      return range;
    if (std::ranges::none_of(node->inputs(),
                             [&](const Value* input) { return input != nullptr && too_large_[*input]; }))
      report_.note_seen_overflow(value, range->magnitude());
    return range;
  }

 private:
  [[nodiscard]] bool is_beyond(const Value& value, const ValueRange& range) const {
    return is_floating(innermost_element_type(report_.shapes_->type(value))) && !fits_float16(range);
  }

  PrecisionReport& report_;
  std::vector<const Value*> originals_;
  /// Whether the value, when it was last computed, had a float that is infinite in float16.
  ValueMap<bool> too_large_;
};

void PrecisionReport::note_seen_overflow(const Value& value, double magnitude) {
  auto found = std::ranges::find_if(
      findings, [&](const Finding& finding) { return finding.value == &value && finding.total == 0; });
  if (found == findings.end()) found = findings.insert(found, {Finding::Kind::SeenOverflow, value.producer(), &value});
  found->magnitude = found->kind == Finding::Kind::SeenOverflow ? std::max(found->magnitude, magnitude) : magnitude;
  found->kind = Finding::Kind::SeenOverflow;
}

std::unique_ptr<Precision> PrecisionReport::with_sample(const Inputs& sample, std::vector<Diagnostic>& warnings) const {
  auto report = std::make_unique<PrecisionReport>(*this);
  if (!session_) {
    // Without its own analyses, the backend computes every node of the model as it stands.
    const SessionOptions options{
        .backend = "reference", .backend_options = {{"analyze", false}}, .analysis = settings_};
    report->session_ = std::make_shared<Session>(*registry_, model_->clone(), options);
  }
  Watcher watcher(*report);
  for (const Value* input : model_->graph().inputs()) {
    const auto given = sample.find(input->name());
    const std::optional<ValueRange> range =
        given != sample.end() ? watcher.record(*input, given->second) : std::nullopt;
    if (!range || (possible[*input].contains(range->low) && possible[*input].contains(range->high))) continue;
    warnings.push_back({"input " + in_quotes(input->name()),
                        fmt::format("a sample has numbers from {:g} to {:g}, but the bounds are for {:g} to {:g}",
                                    range->low, range->high, possible[*input].low, possible[*input].high)});
  }
  static_cast<void>(report->session_->run(sample, &watcher));
  ++report->sample_count;
  report->arrange();
  return report;
}

}  // namespace onnxray::analyses
