#include "diff/counterparts.h"

#include <algorithm>
#include <cmath>

#include "onnxray/flow/walk.h"

namespace onnxray::tools {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Masks add -10,000 or less.
constexpr double smallest_mask = 5e3;
constexpr size_t most_readers_tried = 64;

bool has_numbers(const Datum& datum) {
  return datum.kind() == Datum::Kind::Tensor && largest_of(datum.tensor().element_type()) != 0;
}

}  // namespace

std::optional<double> error_share(const Datum& got, const Datum& expected, bool ignores_masks) {
  if (!has_numbers(got) || !has_numbers(expected) || got.tensor().size() != expected.tensor().size())
    return std::nullopt;
  const std::vector<double> ours = got.tensor().to_vector<double>();
  const std::vector<double> theirs = expected.tensor().to_vector<double>();
  const double limit = ignores_masks ? smallest_mask : infinity;
  // A narrower type holds a mask as far as it can.
  const double lowest = lowest_of(got.tensor().element_type());
  double scale = 0;
  for (const double number : theirs) scale = std::abs(number) < limit ? std::max(scale, std::abs(number)) : scale;
  double worst = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    if (ignores_masks && theirs[i] < lowest && ours[i] <= -limit) continue;
    const double error = std::abs(ours[i] - theirs[i]) / std::max(scale, std::abs(theirs[i]));
    worst = std::isnan(error) ? infinity : std::max(worst, error);
  }
  return worst;
}

std::optional<Counterparts::Kind> Counterparts::kind_of(const Datum& datum) {
  if (!has_numbers(datum)) return std::nullopt;
  const ElementType type = datum.tensor().element_type();
  return Kind{datum.tensor().size(), is_floating(type) ? ElementType::Float : type};
}

Counterparts::Sketch Counterparts::sketch_of(const Tensor& tensor) {
  std::vector<double> numbers = tensor.to_vector<double>();
  Sketch sketch = {};
  for (double& number : numbers) {
    number = std::isnan(number) ? smallest_mask : std::clamp(number, -smallest_mask, smallest_mask);
    sketch[0] += number / std::ssize(numbers);
    sketch[1] += std::abs(number) / std::ssize(numbers);
  }
  // A large prime keeps the places from falling in step with an axis.
  for (uint64_t i = 2; i < sketch.size() && !numbers.empty(); ++i)
    sketch[i] = numbers[i * 2'654'435'761 % numbers.size()];
  return sketch;
}

void Counterparts::record(const Value& value, const Datum& datum) {
  data_[value] = datum;
  if (const std::optional<Kind> kind = kind_of(datum)) sketches_[*kind].emplace_back(sketch_of(datum.tensor()), &value);
}

const Value* Counterparts::with_like_operands(const Value& value, const Kind& kind) const {
  const Node& node = *value.producer();
  const Value* best = nullptr;
  size_t best_score = 0;
  for_each_present(node.inputs().first(std::min<size_t>(node.inputs().size(), 4)), [&](const Value& input) {
    const std::span<const Use> uses = chosen_[input] != nullptr ? chosen_[input]->uses() : std::span<const Use>();
    for (const Use& use : uses.first(std::min(uses.size(), most_readers_tried))) {
      const Value* output = std::as_const(*use.node).output(value.output_index());
      if (output == nullptr || kind_of(data_[*output]) != kind) continue;
      size_t score = use.node->op_type() == node.op_type() ? 2 : 1;
      for (size_t index = 0; index < node.inputs().size(); ++index) {
        const Value* theirs = std::as_const(*use.node).input(index);
        if (node.input(index) != nullptr && theirs != nullptr && chosen_[*node.input(index)] == theirs) score += 2;
      }
      if (score > best_score) std::tie(best, best_score) = std::pair(output, score);
    }
  });
  return best;
}

const Value* Counterparts::nearest(const Tensor& tensor, const Kind& kind) const {
  const auto alike = sketches_.find(kind);
  if (alike == sketches_.end()) return nullptr;
  const Sketch own = sketch_of(tensor);
  const Value* best = nullptr;
  double least = infinity;
  for (const auto& [sketch, value] : alike->second) {
    double distance = 0;
    for (size_t i = 0; i < own.size() && distance < least; ++i) distance += (own[i] - sketch[i]) * (own[i] - sketch[i]);
    if (distance < least) std::tie(best, least) = std::pair(value, distance);
  }
  return best;
}

Counterparts::Match Counterparts::find(const Value& value, const Datum& datum) {
  const std::optional<Kind> kind = kind_of(datum);
  Match match;
  if (!kind) return match;
  // A weaker kind of evidence wins only with a far smaller error.
  const auto consider = [&](const Value* candidate, bool is_related) {
    if (candidate == nullptr || candidate == match.value || kind_of(data_[*candidate]) != kind) return;
    const double error = error_share(datum, data_[*candidate], true).value_or(infinity);
    if (match.value == nullptr || error < match.error / 4) match = {candidate, error, is_related};
  };
  consider(graph_.find(value.name()), true);
  consider(with_like_operands(value, *kind), true);
  if (match.value == nullptr || match.error > 0) consider(nearest(datum.tensor(), *kind), false);
  if (match.is_related || match.error < 0.5) chosen_[value] = match.value;
  return match;
}

}  // namespace onnxray::tools
