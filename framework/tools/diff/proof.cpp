#include "diff/proof.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "diff/departures.h"
#include "diff/numbering.h"
#include "onnxray/flow/walk.h"

namespace onnxray::tools {
namespace {

using terms::Numbering;

ShapeInference strict_shapes(const Registry& registry, const Model& model, const AnalysisSettings& settings) {
  ShapeInference shapes(registry, model, strict_options(settings));
  shapes.infer_model();
  return shapes;
}

Dim size_of(const InputSignature::Axis& axis) {
  return axis.is_bound() ? Dim(axis.range.low) : Dim::symbol(axis.own_name, axis.range);
}

bool has_several_symbols(const Condition& condition) {
  std::unordered_set<Dim> symbols;
  for (const Comparison& one : condition.alternatives()) {
    for (const Dim& symbol : one.difference.symbols()) symbols.insert(symbol);
  }
  return symbols.size() > 1;
}

/// By operator, position and type: a node that is given sizes or axes which are not int64. Shape rules read those of
/// any type, but most operators do not allow them.
auto unusual_size_types(const Registry& registry, const Model& model, const ShapeInference& shapes) {
  std::map<std::tuple<std::string, size_t, ElementType>, const Node*> found;
  for (const Graph* graph : all_graphs(model)) {
    for (const Node* node : graph->nodes()) {
      const Operator* definition = registry.find_operator(*node);
      for (size_t index = 0; definition != nullptr && index < node->inputs().size(); ++index) {
        const bool is_size = definition->size_inputs.contains(index) || definition->axes_inputs.contains(index);
        if (!is_size || node->input(index) == nullptr) continue;
        const ElementType type = shapes.type(*node->input(index)).element_type;
        if (is_integer(type) && type != ElementType::Int64) found.try_emplace({definition->key(), index, type}, node);
      }
    }
  }
  return found;
}

/// Values are equal where both models run. That B runs wherever A does is shown from their requirements.
class Prover {
 public:
  Prover(const Registry& registry, const Pairing& pairing)
      : registry_(registry),
        pairing_(pairing),
        a_shapes_(strict_shapes(registry, pairing.a, pairing.a_settings)),
        table_(a_shapes_.facts(pairing.a.graph())),
        layers_(table_),
        proof_{ValueMap<const Value*>(pairing.b), pairing.breaks, false, a_shapes_.assumptions()} {
    try {
      b_shapes_ = strict_shapes(registry, pairing.b, pairing.b_settings);
    } catch (const Error& error) {
      proof_.obstacles.push_back(error.diagnostic());
    }
  }

  Proof prove() && {
    std::vector<Diagnostic> left = attempt(nullptr, nullptr);
    if (!left.empty() && b_shapes_) {
      const RoundingReach of_a = reach(pairing_.a, a_shapes_);
      const RoundingReach of_b = reach(pairing_.b, *b_shapes_);
      left = attempt(&of_a, &of_b);
      proof_.is_up_to_rounding = left.empty();
    }
    std::ranges::move(left, std::back_inserter(proof_.obstacles));
    if (b_shapes_) {
      check_size_types(*b_shapes_);
      proof_.assumptions.add({.limits = b_shapes_->assumptions().limits});
    }
    return std::move(proof_);
  }

 private:
  [[nodiscard]] RoundingReach reach(const Model& model, const ShapeInference& shapes) const {
    return {registry_, model, [&](const Value& value) -> const Type& { return shapes.type(value); }};
  }

  void check_size_types(const ShapeInference& b_shapes) {
    const auto of_a = unusual_size_types(registry_, pairing_.a, a_shapes_);
    for (const auto& [use, node] : unusual_size_types(registry_, pairing_.b, b_shapes)) {
      if (of_a.contains(use)) continue;
      proof_.obstacles.push_back({node->place(), fmt::format("input {} is {}, which a runtime may refuse",
                                                             std::get<1>(use), onnxray::name_of(std::get<2>(use)))});
    }
  }

  /// Gives what stays unproved.
  std::vector<Diagnostic> attempt(const RoundingReach* a_rounding, const RoundingReach* b_rounding) {
    Numbering a(table_, layers_, {registry_, pairing_.a, &a_shapes_, true}, a_rounding);
    Numbering b(table_, layers_, {registry_, pairing_.b, b_shapes_ ? &*b_shapes_ : nullptr, false}, b_rounding);
    for (const InputSignature::Axis& axis : a_shapes_.inputs().axes()) a.define(size_of(axis), size_of(axis));
    std::vector<Term> inputs;
    for (const Value* input : pairing_.a.graph().inputs()) inputs.push_back(input_term(a, *input));
    a.enter(pairing_.a.graph(), inputs);
    b.enter(pairing_.b.graph(), shared_inputs(a, b));
    find_twins(a, b);

    std::vector<Diagnostic> left;
    std::vector<const Value*> unproved;
    for (const auto& [old, now] : pairing_.outputs) {
      if (table_.identity(a[*old]) == table_.identity(b[*now])) {
        proof_.twins[*now] = old;
        proof_.equal_outputs.emplace(old, now);
      } else if (!proof_.equal_outputs.contains({old, now})) {
        unproved.push_back(now);
      }
    }
    if (!unproved.empty()) left.push_back(first_unproved(unproved));
    if (left.empty() && b_shapes_) left = unmet_requirements(a, b);
    return left;
  }

  Term input_term(Numbering& a, const Value& input) {
    if (const TensorPtr& content = a_shapes_[input].content) return table_.constant(content);
    return a.opaque(table_.number(terms::Key("input").add(input.name())), input);
  }

  /// The terms of B's inputs. Its input sizes become A's.
  std::vector<Term> shared_inputs(const Numbering& a, Numbering& b) {
    std::map<const Value*, Term> shared;
    for (const auto& [old, now] : pairing_.inputs) {
      const auto default_of = [&](const Value* input) {
        return table_.identity(table_.constant(input->initializer()));
      };
      const bool has_other_default = old->initializer() && now->initializer() && default_of(old) != default_of(now);
      if (has_other_default || old->declared_type().element_type != now->declared_type().element_type) continue;
      shared[now] = a[*old];
    }
    for (const auto& axis : b_shapes_ ? b_shapes_->inputs().axes() : std::span<const InputSignature::Axis>()) {
      const auto term = shared.find(axis.input);
      if (!axis.is_bound() && term != shared.end() && term->second.shape)
        b.define(size_of(axis), term->second.shape->at(axis.index));
    }
    std::vector<Term> inputs;
    for (const Value* input : pairing_.b.graph().inputs())
      inputs.push_back(shared.contains(input) ? shared[input] : b.opaque(table_.new_number(), *input));
    return inputs;
  }

  void find_twins(const Numbering& a, const Numbering& b) {
    std::unordered_map<size_t, const Value*> of_a;
    for_each_defined(pairing_.a.graph(), [&](const Value& value) { of_a.emplace(table_.identity(a[value]), &value); });
    for_each_defined(pairing_.b.graph(), [&](const Value& value) {
      const auto twin = of_a.find(table_.identity(b[value]));
      if (twin != of_a.end() && proof_.twins[value] == nullptr) proof_.twins[value] = twin->second;
    });
  }

  Diagnostic first_unproved(const std::vector<const Value*>& outputs) {
    std::vector<const Node*> ends;
    for (const Value* output : outputs) {
      if (output->producer() != nullptr) ends.push_back(output->producer());
    }
    const std::vector<const Node*> nodes =
        departures(registry_, pairing_.b, ends, [&](const Value& value) { return proof_.twins[value] != nullptr; });
    if (nodes.empty()) return {"output " + in_quotes(outputs[0]->name()), "it is not proved equal to A's"};
    return {nodes[0]->place(), "from here on, the values are not proved equal to A's"};
  }

  /// Nodes with one such number fail on the same inputs.
  size_t number_of(const Node& node, Numbering& numbering) {
    if (!regions_of(node).empty()) return table_.new_number();
    return table_.number(numbering.key_of(node, registry_.find_operator(node)));
  }

  std::vector<Diagnostic> unmet_requirements(Numbering& a, Numbering& b) {
    const auto in_shared_sizes = [](const Condition& condition, const Numbering& numbering) {
      Condition shared(condition.is_true());
      for (const auto& [kind, difference] : condition.alternatives())
        shared |= Condition({kind, numbering.translated(difference)});
      return shared;
    };
    const std::vector<Requirement> needs = b_shapes_->requirements();
    if (needs.empty()) return {};
    std::set<size_t> a_nodes;
    for (const Node* node : pairing_.a.graph().nodes()) a_nodes.insert(number_of(*node, a));
    std::optional<std::vector<Condition>> met;
    for (const auto& [condition, node, reason] : needs) {
      // One on a single size may sum up what several nodes demand.
      const bool is_own_demand = &node->graph() == &pairing_.b.graph() && has_several_symbols(condition);
      if (is_own_demand && a_nodes.contains(number_of(*node, b))) continue;
      const Condition needed = in_shared_sizes(condition, b);
      if (table_.facts().proves(needed)) continue;
      if (!met) {
        met.emplace();
        for (const Requirement& one : a_shapes_.requirements()) met->push_back(in_shared_sizes(one.condition, a));
      }
      if (std::ranges::count(*met, needed) != 0) continue;
      if (std::ranges::any_of(*met, [&](const Condition& one) { return implies(one, needed); })) continue;
      return {{node->place(), printable("B requires " + condition.to_string() + ", and A is not known to"), {reason}}};
    }
    return {};
  }

  /// Shown for each alternative apart.
  [[nodiscard]] bool implies(const Condition& given, const Condition& wanted) const {
    return !given.is_true() && std::ranges::all_of(given.alternatives(), [&](const Comparison& one) {
      if (std::ranges::count(wanted.alternatives(), one) != 0) return true;
      Facts facts = table_.facts();
      return !facts.learn(Condition(one)) || facts.proves(wanted);
    });
  }

  const Registry& registry_;
  const Pairing& pairing_;
  ShapeInference a_shapes_;
  std::optional<ShapeInference> b_shapes_;
  terms::Table table_;
  terms::Layers layers_;
  Proof proof_;
};

}  // namespace

Proof prove_equal(const Registry& registry, const Pairing& pairing) { return Prover(registry, pairing).prove(); }

}  // namespace onnxray::tools
