#include "trials/trials.h"

#include <algorithm>
#include <array>
#include <set>

namespace onnxray::tools {
namespace {

using Axis = InputSignature::Axis;

/// Of each kind of special case. A decoder has one axis of each name for each of its many caches.
constexpr size_t most_of_a_kind = 8;
/// Many a special case has no sizes at all, and the search then uses up its steps.
constexpr int64_t search_steps_for_a_case = 30'000;
constexpr std::array<Interval, 5> integer_ranges = {{{0, 1}, {1, 1}, {1, 3}, {0, 0}, {2, 2}}};

/// The first run has sizes of 1. In the others they differ from each other, so that a claim that mixes two up is
/// caught. A model may need more than its known requirements, so later attempts try other integers, with sizes that are
/// all equal, of which one is the sum of two others, or that are large.
RandomChoice ordinary_choice(uint64_t seed, size_t run, size_t attempt) {
  const size_t round = attempt / 4;
  const size_t pattern = attempt % 4;
  const auto size = [=](size_t axis, size_t position) -> size_t {
    if (pattern == 0 && run == 0) return std::max<size_t>(round * round * round, 1);
    if (pattern == 0) return 1 + run + position % 4 * (run % 2 + 1) + (axis == 0 ? 0 : 2 * run + 8 * round);
    const bool is_sum = pattern > 1 && position == 2 * round + pattern - 2;
    return (run + 1) * (is_sum ? 2 : 1);
  };
  return {.seed = seed + 100 * run + attempt,
          .preferred_size = size,
          .integers = integer_ranges[(run / 2 + attempt) % integer_ranges.size()]};
}

class Trials {
 public:
  Trials(const Graph& graph, const Shapes& shapes, const TrialSettings& settings,
         const std::function<bool(const Inputs&)>& attempt)
      : graph_(graph), shapes_(shapes), strict_(shapes.inference().strict()), settings_(settings), attempt_(attempt) {
    for (const Axis& axis : shapes.inference().inputs().axes()) {
      if (!axis.is_bound() && lacks_input(*axis.input, settings.given)) free_axes_.push_back(&axis);
    }
  }

  size_t try_ordinary_sizes() {
    constexpr size_t most_attempts = 20;
    size_t made = 0;
    Inputs earlier;
    for (size_t run = 0; run < settings_.runs; ++run) {
      for (size_t tries = 0; tries < most_attempts; ++tries) {
        RandomChoice choice = ordinary_choice(settings_.seed, run, tries);
        if (tries == 0) choice.earlier = earlier;
        choice.conditions = within_ranges(shapes_);
        Inputs inputs = with_random_inputs(graph_, shapes_, settings_.given, choice);
        if (!attempt_(inputs)) continue;
        earlier = std::move(inputs);
        accepted_integers_ = choice.integers;
        ++made;
        break;
      }
    }
    return made;
  }

  void try_small_sizes() {
    std::set<std::string> names;
    for (const Axis* axis : free_axes_) {
      if (names.size() == most_of_a_kind || !names.insert(axis->name).second) continue;
      for (const int64_t size : {0, 1}) try_case(shapes_, {eq(size_of(*axis, shapes_), size)});
    }
  }

  void try_unlike_sizes() {
    std::map<std::string, std::vector<const Axis*>> by_name;
    for (const Axis* axis : free_axes_) by_name[axis->name].push_back(axis);
    size_t tried = 0;
    for (size_t other = 1; other <= most_of_a_kind; ++other) {
      for (const auto& [name, axes] : by_name) {
        if (other >= axes.size() || ++tried > most_of_a_kind) continue;
        const Dim first = size_of(*axes.front(), strict_);
        const Dim second = size_of(*axes[other], strict_);
        try_case(strict_, {gt(first, second), gt(second, 0)});
        try_case(strict_, {gt(second, first), gt(first, 0)});
      }
    }
  }

  void try_branches() {
    size_t on_sizes = 0;
    bool on_data = false;
    for (const Graph* graph : graph_.model().graphs()) {
      for (const Node* node : graph->nodes()) {
        if (node->subgraphs().size() < 2 || node->input(0) == nullptr || strict_[*node->input(0)].content) continue;
        const std::vector<Fraction>& flag = strict_[*node->input(0)].elements;
        if (flag.size() != 1 || !flag[0].numerator.is_exact() || flag[0].is_unknown()) {
          on_data = true;
        } else if (++on_sizes <= most_of_a_kind) {
          for (const auto relation : {eq, ne}) try_case(strict_, {relation(flag[0].numerator, 0)});
        }
      }
    }
    if (!on_data) return;
    for (const int sign : {-1, 1}) try_case(shapes_, {}, {}, sign);
    size_t tried = 0;
    for (const Value* input : graph_.inputs()) {
      for (const Tensor& value : telling_values(*input)) {
        if (++tried <= most_of_a_kind) try_case(shapes_, {}, {{input->name(), value}});
      }
    }
  }

 private:
  static Dim size_of(const Axis& axis, const Shapes& shapes) {
    return shapes.type(*axis.input).shape.value()[axis.index];
  }

  [[nodiscard]] std::vector<Condition> within_ranges(const Shapes& shapes) const {
    std::vector<Condition> conditions;
    for (const Axis* axis : free_axes_) {
      const auto range = settings_.ranges.find(axis->name);
      if (range == settings_.ranges.end()) continue;
      conditions.push_back(ge(size_of(*axis, shapes), range->second.low));
      conditions.push_back(le(size_of(*axis, shapes), range->second.high));
    }
    return conditions;
  }

  /// For an input of one integer or bool: 0, 1, and the constants that nodes combine it with, as in `rate == 16000`.
  [[nodiscard]] std::vector<Tensor> telling_values(const Value& input) const {
    const Type& type = shapes_.type(input);
    const bool is_whole = type.element_type == ElementType::Bool || is_integer(type.element_type);
    if (!lacks_input(input, settings_.given) || shapes_[input].content || !type.is_tensor() || !is_whole ||
        !type.shape || product(*type.shape) != 1) {
      return {};
    }
    std::set<int64_t> numbers = {0, 1};
    for (const Use& use : input.uses()) {
      for (const Value* other : use.node->inputs()) {
        const TensorPtr content = other != nullptr ? shapes_[*other].content : nullptr;
        if (content && content->size() == 1 && content->element_type() == type.element_type)
          numbers.insert(content->load().item<int64_t>());
      }
    }
    std::vector<Tensor> values;
    for (const int64_t number : numbers)
      values.emplace_back(type.element_type, Sizes(type.shape->size(), 1)).assign(std::vector{number});
    return values;
  }

  /// The model need not accept such inputs at all. `sign` is that of all made-up numbers, unless it is 0.
  void try_case(const Shapes& shapes, std::vector<Condition> conditions, Inputs given = {}, int sign = 0) {
    const auto is_ruled_out = [&](const Condition& wanted) { return shapes.facts(graph_).decide(wanted) == Truth::No; };
    if (std::ranges::any_of(conditions, is_ruled_out)) return;
    std::ranges::copy(within_ranges(shapes), std::back_inserter(conditions));
    given.insert(settings_.given.begin(), settings_.given.end());
    // Sizes that differ, that are all 2, and that are all 1, which broadcasts.
    for (const size_t spread : {3, 1, 0}) {
      const RandomChoice choice{
          .seed = settings_.seed + 1000 + cases_++,
          .preferred_size = [=](size_t /*axis*/, size_t position) { return spread == 0 ? 1 : 2 + position % spread; },
          .integers = sign == 0 ? accepted_integers_ : Interval{sign > 0, sign > 0},
          .sign = sign,
          .conditions = conditions,
          .search_steps = search_steps_for_a_case};
      Inputs inputs;
      try {
        inputs = with_random_inputs(graph_, shapes, given, choice);
      } catch (const Error&) {
        continue;  // no sizes near these meet the requirements
      }
      if (attempt_(inputs)) return;
    }
  }

  const Graph& graph_;
  const Shapes& shapes_;
  const Shapes strict_;
  const TrialSettings& settings_;
  const std::function<bool(const Inputs&)>& attempt_;
  std::vector<const Axis*> free_axes_;
  Interval accepted_integers_ = integer_ranges[0];
  size_t cases_ = 0;
};

}  // namespace

size_t run_trials(const Graph& graph, const Shapes& shapes, const TrialSettings& settings,
                  const std::function<bool(const Inputs&)>& attempt) {
  Trials trials(graph, shapes, settings, attempt);
  const size_t made = trials.try_ordinary_sizes();
  if (settings.runs == 0) return made;
  trials.try_small_sizes();
  trials.try_unlike_sizes();
  trials.try_branches();
  return made;
}

Error refusal_of_all_trials(const std::optional<Error>& first) {
  return first.value_or(Error("nothing was run"))
      .with_note("the model refused all random data; give it some with --inputs DIR or -i NAME=DATA");
}

}  // namespace onnxray::tools
