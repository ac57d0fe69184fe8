#include "diff/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compare/random_values.h"
#include "diff/counterparts.h"
#include "diff/departures.h"
#include "diff/noise.h"
#include "diff/quantization.h"
#include "diff/runner.h"
#include "onnxray/flow/walk.h"
#include "onnxray/tools/compare.h"
#include "trials/trials.h"

namespace onnxray::tools {
namespace {

using Status = Likeness::Status;

/// What another order of float arithmetic explains. A fault can start far below the tolerance, and grow.
constexpr double float_noise = 2e-5;
/// A quantized value with a larger error is taken to stand for nothing.
constexpr double largest_quantization_error = 0.5;
/// A broken loop may never end, so B gets ten times A's work, and this much.
constexpr int64_t most_more_work = 1'000'000;
/// Fewer elements may agree by chance.
constexpr int64_t fewest_telling_elements = 16;

bool is_narrow(ElementType type) { return type != ElementType::Bool && bit_width(type) > 0 && bit_width(type) <= 16; }

ElementType element_type_in(const Datum& datum) {
  return datum.kind() == Datum::Kind::Tensor ? datum.tensor().element_type() : ElementType::Unknown;
}

class Sampler {
 public:
  Sampler(const Registry& registry, const Pairing& pairing, const Proof& proof, const DiffOptions& options,
          ModelDiff& result)
      : registry_(registry),
        pairing_(pairing),
        proof_(proof),
        options_(options),
        result_(result),
        a_(registry, pairing.a, pairing.a_settings, options.observer),
        b_(registry, pairing.b, pairing.b_settings, options.observer),
        shared_noise_(registry, pairing),
        a_is_random_(random_values(registry, pairing.a, shared_noise_.sources())),
        counterparts_(pairing.a, proof.twins),
        matches_(pairing.b),
        is_suspect_(pairing.b) {}

  void compare() {
    check_comparable();
    Inputs inputs = options_.inputs;
    const auto is_missing = [&](const Value* input) {
      return lacks_input(*input, inputs) && !proof_.assumptions.values.contains(input->name());
    };
    try {
      if (std::ranges::any_of(pairing_.a.graph().inputs(), is_missing)) {
        inputs = most_telling_trial();
      } else {
        result_.runs.push_back(describe_inputs(pairing_.a.graph(), inputs));
      }
      examine(inputs);
    } catch (const ModelRunner::Endless&) {
      throw Error(b_.failed_node()->place(), "it was stopped, as it loops far more often in B than anything in A");
    }
  }

 private:
  using Data = std::map<const Value*, Datum>;

  [[nodiscard]] bool is_random(const Pairing::Ports& output) const { return a_is_random_[*output.first]; }

  void check_comparable() {
    const auto refuse = [&](const Diagnostic& cause) {
      const Diagnostic& obstacle = proof_.obstacles.front();
      throw Error(cause).with_note("so the models cannot be compared in a run; nor are they proved equal: " +
                                   (obstacle.place.empty() ? "" : obstacle.place + ": ") + obstacle.message);
    };
    for (const ModelRunner* runner : {&a_, &b_}) {
      if (const std::vector<Diagnostic> refusals = runner->refusals(); !refusals.empty()) refuse(refusals.front());
    }
    for (const Pairing::Ports& output : pairing_.outputs) {
      if (is_random(output))
        result_.warnings.push_back(
            {"output " + in_quotes(output.second->name()), "it may be random, and was not compared"});
    }
    if (!pairing_.lost_output && result_.warnings.size() == pairing_.outputs.size())
      refuse({"", "each output may depend on random numbers"});
  }

  [[nodiscard]] Inputs inputs_of_b(const Inputs& inputs) const {
    Inputs renamed;
    for (const auto& [old, now] : pairing_.inputs) {
      const auto given = inputs.find(old->name());
      if (given == inputs.end() && (!old->initializer() || now->initializer())) continue;
      renamed[now->name()] = converted(given != inputs.end() ? given->second : old->initializer()->load(),
                                       now->declared_type().element_type);
    }
    return renamed;
  }

  Data run_a(const Inputs& inputs, const ModelRunner::Watch& watch = {}) {
    return a_.run(inputs, [&](const Value& value, Datum& datum) {
      shared_noise_.keep(value, datum);
      if (watch) watch(value, datum);
    });
  }

  Data run_b(const Inputs& inputs, const ModelRunner::Watch& watch = {}) {
    const auto on_shared_noise = [&](const Value& value, Datum& datum) {
      shared_noise_.hand_on(value, datum);
      if (watch) watch(value, datum);
    };
    return b_.run(inputs_of_b(inputs), on_shared_noise, most_more_work + 10 * a_.work());
  }

  struct OutputCheck {
    std::optional<std::string> how;
    std::optional<double> error;
  };
  [[nodiscard]] OutputCheck check(const Pairing::Ports& output, const Data& expected, const Data& got) const {
    if (is_random(output)) return {};
    const Datum& theirs = expected.at(output.first);
    const Datum& own = got.at(output.second);
    // Making an integer of a float would hide its error.
    const bool converts = is_floating(element_type_in(own)) == is_floating(element_type_in(theirs));
    const bool narrows = bit_width(element_type_in(own)) > bit_width(element_type_in(theirs));
    const Datum ours = converts && !narrows ? converted(own, element_type_in(theirs)) : own;
    const Datum wanted = converts && narrows ? converted(theirs, element_type_in(own)) : theirs;
    return {difference(ours, wanted, options_.tolerance), error_share(ours, wanted, false)};
  }

  /// The first on which the models differ, or else the one with the largest error.
  Inputs most_telling_trial() {
    Inputs chosen;
    double largest = -1;
    bool differs = false;
    std::optional<Error> refusal;
    const auto attempt = [&](const Inputs& inputs) {
      if (differs) return true;
      Data expected;
      try {
        expected = run_a(inputs);
      } catch (const Error& error) {
        if (!refusal) refusal = error;
        return false;
      }
      result_.runs.push_back(describe_inputs(pairing_.a.graph(), inputs));
      double worst = 0;
      try {
        const Data got = run_b(inputs);
        for (const Pairing::Ports& output : pairing_.outputs) {
          const auto [how, error] = check(output, expected, got);
          differs = differs || how;
          worst = std::max(worst, error.value_or(0));
        }
      } catch (const Error&) {
        differs = true;
      }
      if (differs || worst > largest) std::tie(chosen, largest) = std::pair(inputs, worst);
      return true;
    };
    Analyses analyses(registry_, pairing_.a, pairing_.a_settings);
    run_trials(pairing_.a.graph(), analyses.get<Shapes>(), {options_.inputs, options_.seed, TrialOptions().runs},
               attempt);
    if (result_.runs.empty()) throw refusal_of_all_trials(refusal);
    return chosen;
  }

  [[nodiscard]] Datum as_reals(const Value& value, const Datum& datum) const {
    const std::optional<Quantization> quantization = Quantization::of(registry_, value);
    return quantization ? quantization->reals(datum.tensor()) : datum;
  }

  /// Runs both with every value in view.
  void examine(const Inputs& inputs) {
    std::set<ElementType> a_types = weight_types(pairing_.a);
    std::set<ElementType> b_types = weight_types(pairing_.b);
    const Data expected = run_a(inputs, [&](const Value& value, const Datum& datum) {
      a_types.insert(element_type_in(datum));
      counterparts_.record(value, datum);
    });
    std::optional<Data> got;
    try {
      got = run_b(inputs, [&](const Value& value, const Datum& datum) {
        b_types.insert(element_type_in(datum));
        if (proof_.twins[value] == nullptr) matches_[value] = counterparts_.find(value, as_reals(value, datum));
      });
    } catch (const Error& error) {
      result_.difference = error.diagnostic();
      result_.difference->notes.emplace_back("B fails here, on data that A takes");
    }
    std::erase_if(b_types, std::not_fn(is_narrow));
    is_quantized_ = !b_types.empty();
    harmless_error_ =
        std::ranges::includes(a_types, b_types) ? std::min(options_.tolerance, float_noise) : options_.tolerance;

    if (got) {
      compare_outputs(expected, *got);
    } else if (const Node* failed = b_.failed_node()) {
      result_.node = first_departure({failed});
      result_.nodes[*failed].status = Status::Differs;
    }
    grade_nodes();
    if (result_.node != nullptr) explain(*result_.node);
    if (got && is_quantized_) rank_nodes(inputs);
  }

  static std::set<ElementType> weight_types(const Model& model) {
    std::set<ElementType> types;
    for (const Value* weight : model.graph().initializers()) types.insert(weight->initializer()->element_type());
    return types;
  }

  void compare_outputs(const Data& expected, const Data& got) {
    std::vector<const Node*> producers;
    for (size_t index = 0; index < pairing_.outputs.size(); ++index) {
      const auto& [old, now] = pairing_.outputs[index];
      Likeness& likeness = result_.outputs[index].second;
      if (likeness.status == Status::Equal || is_random(pairing_.outputs[index])) continue;
      const auto [how, error] = check(pairing_.outputs[index], expected, got);
      likeness = {how ? Status::Differs : Status::Close, old, error};
      if (now->producer() != nullptr) result_.nodes[*now->producer()] = likeness;
      if (!how) continue;
      if (!result_.difference) result_.difference = {"output " + in_quotes(now->name()), *how};
      if (now->producer() != nullptr) producers.push_back(now->producer());
    }
    result_.node = first_departure(producers);
  }

  const Node* first_departure(const std::vector<const Node*>& ends) {
    const std::vector<const Node*> nodes = departures(registry_, pairing_.b, ends, [&](const Value& value) {
      return proof_.twins[value] != nullptr ||
             (matches_[value].value != nullptr && matches_[value].error <= harmless_error_);
    });
    for (const Node* node : nodes) is_suspect_[*node] = true;
    return nodes.empty() ? nullptr : nodes.front();
  }

  void grade_nodes() {
    for (const Node* node : pairing_.b.graph().nodes()) {
      Likeness& likeness = result_.nodes[*node];
      for_each_present(node->outputs(), [&](const Value& output) {
        const auto& [value, error, is_related] = matches_[output];
        const bool is_close = value != nullptr && error <= options_.tolerance && node != result_.node;
        const bool is_meant = value != nullptr && (is_related || error <= largest_quantization_error);
        const bool differs = is_suspect_[*node] || (is_quantized_ && is_meant && error <= largest_quantization_error);
        if (output.is_output() && likeness.error) return;
        if (proof_.twins[output] != nullptr || (!is_close && !differs)) return;
        Likeness own = {is_close ? Status::Close : Status::Differs};
        if (is_meant || is_close) own = {own.status, value, error};
        if (std::pair(own.status, own.error) > std::pair(likeness.status, likeness.error)) likeness = own;
      });
    }
  }

  void explain(const Node& node) {
    Diagnostic symptom = result_.difference.value_or(Diagnostic());
    if (&node == b_.failed_node()) return;
    const Likeness& likeness = result_.nodes[node];
    std::string message = "A computes nothing like it";
    if (likeness.counterpart != nullptr && likeness.error) {
      const Node* theirs = likeness.counterpart->producer();
      message =
          fmt::format("it is off by {:.2g} of the largest value in A's {}{}", *likeness.error,
                      in_quotes(likeness.counterpart->name()), theirs != nullptr ? ", from " + theirs->place() : "");
    }
    symptom.notes.insert(symptom.notes.begin(), symptom.place + ": " + symptom.message);
    result_.difference = {node.place(), message, symptom.notes};
  }

  /// The values of B that A's can stand in for. One that a later value improves on is only half done, as a product
  /// before its bias.
  [[nodiscard]] ValueMap<bool> anchors() const {
    const Stages stages = data_stages(registry_, pairing_.b);
    ValueMap<bool> is_anchor(pairing_.b);
    ValueMap<double> least_later(pairing_.a, largest_quantization_error);
    const auto nodes = pairing_.b.graph().nodes();
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      for_each_present((*node)->outputs(), [&](const Value& output) {
        const auto& [value, error, is_related] = matches_[output];
        if (value == nullptr || stages[output] != Stage::Data || error > least_later[*value]) return;
        least_later[*value] = error;
        is_anchor[output] = is_related || counterparts_[*value].tensor().size() >= fewest_telling_elements;
      });
    }
    return is_anchor;
  }

  /// Runs B once more, and sets each value right as soon as its error is measured.
  void rank_nodes(const Inputs& inputs) {
    const ValueMap<bool> is_anchor = anchors();
    const auto set_right = [&](const Value& value, Datum& datum) {
      if (!is_anchor[value]) return;
      const Datum& right = counterparts_[*matches_[value].value];
      // Rounding to B's type alone is no error of this node: one that only moves elements adds none.
      const Datum own = as_reals(value, datum);
      Datum best = converted(right, element_type_in(own));
      const std::optional<double> error = error_share(own, best, true);
      if (!error) return;
      if (const auto quantization = Quantization::of(registry_, value))
        best = quantization->integers(best.tensor(), element_type_in(datum));
      std::optional<double>& added = result_.nodes[*value.producer()].added_error;
      added = std::max(added, error);
      datum = best.tensor().reshaped(datum.tensor().shape());
    };
    try {
      run_b(inputs, set_right);
    } catch (const Error& error) {
      result_.warnings.push_back(error.with_note("the ranking ends at this node").diagnostic());
    }
    for (const Node* node : pairing_.b.graph().nodes()) {
      if (result_.nodes[*node].added_error > 0.0) result_.ranking.push_back(node);
    }
    std::ranges::stable_sort(result_.ranking, std::greater(),
                             [&](const Node* node) { return result_.nodes[*node].added_error; });
  }

  const Registry& registry_;
  const Pairing& pairing_;
  const Proof& proof_;
  const DiffOptions& options_;
  ModelDiff& result_;
  ModelRunner a_;
  ModelRunner b_;
  SharedNoise shared_noise_;
  ValueMap<bool> a_is_random_;
  Counterparts counterparts_;
  ValueMap<Counterparts::Match> matches_;
  /// On the way from the first node that differs to an output that does.
  NodeMap<bool> is_suspect_;
  bool is_quantized_ = false;
  /// An error that does not count as a departure from A.
  double harmless_error_ = 0;
};

}  // namespace

void compare_on_samples(const Registry& registry, const Pairing& pairing, const Proof& proof,
                        const DiffOptions& options, ModelDiff& result) {
  Sampler(registry, pairing, proof, options, result).compare();
}

}  // namespace onnxray::tools
