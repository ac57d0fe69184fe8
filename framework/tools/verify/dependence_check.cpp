#include "verify/dependence_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "onnxray/opkit/indexing.h"
#include "onnxray/tools/compare.h"

namespace onnxray::tools {
namespace {

/// As a share of the largest magnitude.
constexpr double rounding_share = 1e-5;

bool holds_numbers(const Datum& datum) {
  if (datum.kind() != Datum::Kind::Tensor || datum.tensor().size() == 0) return false;
  const ElementType type = datum.tensor().element_type();
  return is_floating(type) || is_integer(type) || type == ElementType::Bool;
}

Tensor with_numbers(const Tensor& like, const std::vector<double>& numbers, const ValueRange& range) {
  const bool is_whole = !is_floating(like.element_type());
  std::vector<double> kept;
  kept.reserve(numbers.size());
  for (const double number : numbers) {
    kept.push_back(std::min(std::max(number, is_whole ? std::ceil(range.low) : range.low),
                            is_whole ? std::floor(range.high) : range.high));
  }
  Tensor tensor(like.element_type(), like.shape());
  tensor.assign(kept);
  return tensor;
}

/// Integers stay among those that the tensor has, or 0 and 1, as they are often indices.
Tensor with_changed_slice(const Tensor& tensor, size_t axis, int64_t position, const ValueRange& range) {
  auto numbers = tensor.to_vector<double>();
  const auto [least, most] = std::ranges::minmax(numbers);
  const ops::AxisSplit split(tensor.shape(), axis);
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (at / split.inner % split.length != position) continue;
    double& number = numbers[static_cast<size_t>(at)];
    if (is_floating(tensor.element_type())) {
      number += (at % 3 == 0 ? 3 : -2) * std::max({-least, most, 1.0});
    } else {
      number = least == most ? (number == 0 ? 1 : 0) : number < most ? number + 1 : least;
    }
  }
  return with_numbers(tensor, numbers, range);
}

/// For each position on `axis`, whether a finite number there has changed by more than rounding.
std::vector<bool> moved_positions(const Tensor& before, const Tensor& after, size_t axis) {
  const auto old_numbers = before.to_vector<double>();
  const auto new_numbers = after.to_vector<double>();
  const ops::AxisSplit split(before.shape(), axis);
  std::vector<bool> moved(static_cast<size_t>(split.length));
  double largest = 0;
  for (const double number : old_numbers) largest = std::max(largest, std::isfinite(number) ? std::fabs(number) : 0);
  const double allowed = is_floating(before.element_type()) ? rounding_share * largest : 0;
  for (size_t at = 0; at < old_numbers.size(); ++at) {
    const double gap = std::fabs(new_numbers[at] - old_numbers[at]);
    if (std::isfinite(gap) && gap > allowed)
      moved[static_cast<size_t>(static_cast<int64_t>(at) / split.inner % split.length)] = true;
  }
  return moved;
}

}  // namespace

DependenceCheck::DependenceCheck(Analyses& analyses, const Session& session)
    : session_(session),
      graph_(analyses.model().graph()),
      dependence_(analyses.find<Dependence>()),
      input_sizes_(graph_, analyses.get<Shapes>()) {
  if (dependence_ == nullptr) return;
  std::map<std::pair<const Value*, size_t>, size_t> numbers;
  const auto axis_of = [&](const Value* input, size_t index) -> Axis& {
    const auto [entry, is_new] = numbers.try_emplace({input, index}, axes_.size());
    if (is_new) axes_.push_back({input, index});
    return axes_[entry->second];
  };
  for (const Dependence::Claim& claim : dependence_->claims)
    axis_of(claim.input, claim.input_axis).claims.push_back(&claim);
  for (const auto& [output, inputs] : dependence_->independent) {
    for (const Value* input : inputs) axis_of(input, 0).unrelated.push_back(output);
  }
}

ValueRange DependenceCheck::range_of(const Value& input) const {
  const auto stated = dependence_->ranges.find(&input);
  return stated != dependence_->ranges.end() ? stated->second : ValueRange{};
}

void DependenceCheck::check(Inputs inputs, Findings& findings) {
  constexpr int64_t changes_per_axis = 4;
  constexpr size_t changes_per_call = 6;
  std::vector<Axis*> chosen;
  std::ranges::stable_sort(axes_, {}, &Axis::changes);
  for (Axis& axis : axes_) {
    const auto given = inputs.find(axis.input->name());
    if (chosen.size() < changes_per_call && axis.changes < changes_per_axis && given != inputs.end() &&
        holds_numbers(given->second) && axis.index < given->second.tensor().rank() &&
        given->second.tensor().shape()[axis.index] > 1)
      chosen.push_back(&axis);
  }
  if (chosen.empty()) return;

  std::vector<Datum> arranged;
  for (const Value* input : graph_.inputs()) {
    const auto given = inputs.find(input->name());
    if (dependence_->ranges.contains(input)) {
      if (given == inputs.end() || given->second.kind() != Datum::Kind::Tensor) return;
      const Tensor& tensor = given->second.tensor();
      if (holds_numbers(tensor)) given->second = with_numbers(tensor, tensor.to_vector<double>(), range_of(*input));
    }
    arranged.push_back(given != inputs.end() ? given->second : Datum());
  }
  try {
    const std::optional<Bindings> sizes = input_sizes_.bind(arranged);
    if (!sizes) return;
    const Outputs before = session_.run(inputs);
    for (Axis* axis : chosen) {
      Inputs changed = inputs;
      Datum& datum = changed.at(axis->input->name());
      const int64_t length = datum.tensor().shape()[axis->index];
      const int64_t position = std::array<int64_t, 3>{length / 2, 0, length - 1}[axis->changes++ % 3];
      datum = with_changed_slice(datum.tensor(), axis->index, position, range_of(*axis->input));
      compare(*axis, position, before, session_.run(changed), *sizes, findings);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing is claimed of data that the model refuses
  }
}

void DependenceCheck::compare(const Axis& axis, int64_t position, const Outputs& before, const Outputs& after,
                              Bindings sizes, Findings& findings) const {
  constexpr auto cause = "an operator on the way reads more than its `depends` or `Reads` says";
  for (const Value* output : axis.unrelated) {
    ++findings.dependences;
    if (!difference(after[output->name()], before[output->name()], rounding_share)) continue;
    findings.add({"output " + in_quotes(output->name()),
                  "it changes with " + in_quotes(axis.input->name()) + ", but was said not to depend on it",
                  {cause}});
  }
  const std::string index = dependence_->index.to_string();
  for (const Dependence::Claim* claim : axis.claims) {
    const Datum& old_result = before[claim->output->name()];
    const Datum& new_result = after[claim->output->name()];
    if (!holds_numbers(old_result) || old_result.tensor().shape() != new_result.tensor().shape()) continue;
    ++findings.dependences;
    const std::vector<bool> moved = moved_positions(old_result.tensor(), new_result.tensor(), claim->axis);
    for (size_t at = 0; at < moved.size(); ++at) {
      sizes[index] = static_cast<int64_t>(at);
      const Interval claimed{claim->first.evaluate(sizes).value_or(position),
                             claim->last.evaluate(sizes).value_or(position)};
      if (!moved[at] || claimed.contains(position)) continue;
      findings.add(
          {"output " + in_quotes(claim->output->name()),
           fmt::format("position {} on axis {} changes with position {} on axis {} of {}, but was said to depend "
                       "only on {} to {}",
                       at, claim->axis, position, axis.index, in_quotes(axis.input->name()), claimed.low, claimed.high),
           {cause}});
      break;
    }
  }
}

}  // namespace onnxray::tools
