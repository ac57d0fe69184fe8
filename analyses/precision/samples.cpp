// The part of PrecisionReport that runs the model.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "onnxray/flow/walk.h"
#include "precision/blame.h"
#include "precision/census.h"
#include "precision/report.h"

namespace onnxray::analyses {

/// Adds what one run computes to a report.
class PrecisionReport::Watcher final : public RunObserver {
 public:
  explicit Watcher(PrecisionReport& report)
      : report_(report), originals_(report.model_->value_capacity()), latest_(*report.model_) {
    for (const Graph* graph : report.model_->graphs()) {
      for_each_defined(*graph, [&](const Value& value) {
        originals_[value.id()] = &value;
        if (!value.initializer() && !is_fixed(value)) return;
        latest_[value] = {report.possible[value], report.finite_[value].value_or(ValueRange{0, 0})};
      });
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
    latest_[value] = {range.value_or(ValueRange{0, 0}), census.finite_range()};
    if (!range) return range;
    report_.seen[value] = hull(report_.seen[value].value_or(*range), *range);
    const Node* node = value.producer();
    const bool is_source = node != nullptr ? !node->has_subgraphs() && !is_fixed(value) && inputs_fit(*node)
                                           : value.graph().parent() == nullptr && value.is_used();
    if (is_source && is_too_large(&value)) {
      report_.note_seen_overflow(value, census.oversized.magnitude);
    } else if (is_source && node != nullptr && has_overflowed(value)) {
      report_.note_seen_overflow(value, ValueRange::unbounded);
    }
    return range;
  }

 private:
  struct Numbers {
    ValueRange all{0, 0};
    ValueRange finite{0, 0};
  };

  [[nodiscard]] bool is_fixed(const Value& value) const { return (*report_.shapes_)[value].content != nullptr; }
  [[nodiscard]] bool is_too_large(const Value* value) const {
    return report_.is_float(value) && !fits_float16(latest_[*value].finite);
  }
  [[nodiscard]] bool inputs_fit(const Node& node) const {
    return std::ranges::none_of(node.inputs(), [&](const Value* input) { return is_too_large(input); });
  }

  /// Whether a tensor that is float16 already has an infinity that float would not have.
  [[nodiscard]] bool has_overflowed(const Value& output) const {
    const Shapes& shapes = *report_.shapes_;
    if (shapes.type(output).element_type != ElementType::Float16 || fits_float16(latest_[output].all)) return false;
    const Node& node = *output.producer();
    std::vector<ValueRange> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? latest_[*input].all : ValueRange{});
    if (std::ranges::any_of(node.inputs(), [&](const Value* input) {
          return input != nullptr && std::isinf(latest_[*input].all.magnitude());
        })) {
      return false;
    }
    const Operator* definition = report_.registry_->find_operator(node);
    if (definition == nullptr) return true;
    const auto finite = finite_outputs(node, *definition, shapes.inference(), inputs).at(output.output_index());
    return !finite || !fits_float16(*finite);
  }

  PrecisionReport& report_;
  std::vector<const Value*> originals_;
  /// What each value held when it was last computed.
  ValueMap<Numbers> latest_;
};

void PrecisionReport::note_seen_overflow(const Value& value, double magnitude) {
  using Kind = Finding::Kind;
  const Kind kind = value.producer() != nullptr ? Kind::SeenOverflow : Kind::OversizedInput;
  auto found = std::ranges::find_if(found_, [&](const Finding& finding) {
    return finding.value == &value &&
           (finding.kind == kind || finding.kind == Kind::FirstOverflow || finding.kind == Kind::PossibleOverflow);
  });
  if (found == found_.end()) found = found_.insert(found, {kind, value.producer(), &value});
  found->magnitude = found->kind == kind ? std::max(found->magnitude, magnitude) : magnitude;
  found->kind = kind;
}

std::vector<Precision::Finding> PrecisionReport::seen_to_vanish() const {
  std::vector<Finding> list;
  if (sample_count == 0) return list;
  const auto range_of = [&](const Value* value) {
    return value != nullptr ? seen[*value].value_or(possible[*value]) : ValueRange{};
  };
  const auto vanishes = [&](const Value* value) { return is_float(value) && vanishes_in_float16(range_of(value)); };
  std::set<std::pair<const Node*, const Value*>> proved;
  for (const Finding& finding : found_) {
    if (finding.kind == Finding::Kind::VanishingValue) proved.emplace(finding.node, finding.value);
  }
  const auto report = [&](const Node* node, const Value* value, double magnitude) {
    if (seen[*value] && !(*shapes_)[*value].content && !proved.contains({node, value}))
      list.push_back({Finding::Kind::SeenVanishing, node, value, {}, magnitude});
  };
  for (const Value* input : model_->graph().inputs()) {
    if (vanishes(input) && input->is_used()) report(nullptr, input, range_of(input).magnitude());
  }
  for (const Graph* graph : model_->graphs()) {
    for (const Node* node : graph->nodes()) {
      if (node->has_subgraphs() || std::ranges::any_of(node->inputs(), vanishes)) continue;
      for (const Value* output : node->outputs()) {
        if (vanishes(output)) report(node, output, range_of(output).magnitude());
      }
      const Operator* definition = registry_->find_operator(*node);
      if (definition == nullptr) continue;
      std::vector<ValueRange> inputs;
      std::ranges::transform(node->inputs(), std::back_inserter(inputs), range_of);
      if (const auto small = find_fatal_underflow(*node, *definition, shapes_->inference(), inputs))
        report(node, node->input(*small), least_magnitude(inputs[*small]));
    }
  }
  return list;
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
