#include "diff/proof.h"

#include <algorithm>

#include "diff/demands.h"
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

/// Values are equal where both models run. That B runs wherever A does is shown from their requirements, and
/// from the nodes that may fail on data.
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
    std::optional<Diagnostic> left = attempt(nullptr, nullptr);
    if (left && b_shapes_) {
      const RoundingReach of_a = reach(pairing_.a, a_shapes_);
      const RoundingReach of_b = reach(pairing_.b, *b_shapes_);
      left = attempt(&of_a, &of_b);
      proof_.is_up_to_rounding = !left;
    }
    if (!left) left = new_refusal(registry_, pairing_);
    if (left) proof_.obstacles.push_back(*left);
    if (b_shapes_) proof_.assumptions.add({.limits = b_shapes_->assumptions().limits});
    return std::move(proof_);
  }

 private:
  [[nodiscard]] RoundingReach reach(const Model& model, const ShapeInference& shapes) const {
    return {registry_, model, [&](const Value& value) -> const Type& { return shapes.type(value); }};
  }

  /// Gives what stays unproved.
  std::optional<Diagnostic> attempt(const RoundingReach* a_rounding, const RoundingReach* b_rounding) {
    Numbering a(table_, layers_, {registry_, pairing_.a, &a_shapes_, true}, a_rounding);
    Numbering b(table_, layers_, {registry_, pairing_.b, b_shapes_ ? &*b_shapes_ : nullptr, false}, b_rounding);
    for (const InputSignature::Axis& axis : a_shapes_.inputs().axes()) a.define(size_of(axis), size_of(axis));
    std::vector<Term> inputs;
    for (const Value* input : pairing_.a.graph().inputs()) inputs.push_back(input_term(a, *input));
    a.enter(pairing_.a.graph(), inputs);
    b.enter(pairing_.b.graph(), shared_inputs(a, b));
    find_twins(a, b);

    std::vector<const Value*> unproved;
    for (const auto& [old, now] : pairing_.outputs) {
      if (table_.identity(a[*old]) == table_.identity(b[*now])) {
        proof_.twins[*now] = old;
        proof_.equal_outputs.emplace(old, now);
      } else if (!proof_.equal_outputs.contains({old, now})) {
        unproved.push_back(now);
      }
    }
    if (!unproved.empty()) return first_unproved(unproved);
    if (std::optional<Diagnostic> demand = b_shapes_ ? new_requirement(a, b) : std::nullopt) return demand;
    return new_failure(a, b);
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
