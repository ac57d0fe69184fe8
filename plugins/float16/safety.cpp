// Which values float16 holds, and which nodes may therefore work in it.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "float16/steps.h"
#include "onnxray/flow/dataflow.h"
#include "onnxray/flow/walk.h"
#include "onnxray/rewrite/matching.h"
#include "onnxray/rewrite/rounding_guard.h"

namespace onnxray::float16 {
namespace {

using Finding = Precision::Finding;

constexpr double largest = 65504;
/// Below this, float16 has fewer than its 11 bits.
constexpr double least_normal = 0x1p-14;
/// Other data may give larger numbers than the samples did.
constexpr double headroom = 4;

/// What the samples can say about a value.
enum class Evidence : uint8_t {
  None,     ///< it is made of constants and integers, such as positions, which other sizes make larger
  Typical,  ///< it is made of data
  Masked,   ///< a constant beyond float16 can show in it, whether or not it did
};

class Judge {
 public:
  Judge(RewriteContext& context, const Precision& precision)
      : context_(context),
        model_(context.model()),
        precision_(precision),
        guard_(context, rewrites::guarded_by_option(context)),
        evidence_(model_, Evidence::Typical),
        is_named_(model_),
        safety_{NodeMap<std::optional<Operands>>(model_), ValueMap<bool>(model_)} {
    for (const Finding& finding : precision.findings) {
      note(finding);
      for (const Finding& other : finding.alike) note(other);
    }
  }

  Safety judge() && {
    const ValueMap<bool> is_angle = find_angles();
    judge_values(model_.graph());
    size_t guarded_layers = 0;
    for (const Graph* graph : model_.graphs()) {
      for_each_defined(*graph, [&](const Value& value) {
        if (is_angle[value] || (rewrites::stored_constant(context_, &value) && !may_be_rounded(value)))
          safety_.values[value] = false;
      });
      for (const Node* node : graph->nodes()) protect_poles(*node);
    }
    for (const Graph* graph : model_.graphs()) {
      for (const Node* node : graph->nodes()) {
        const Use* use = use_of(*node);
        guarded_layers += use != nullptr && use->kind == Use::Kind::Layer && !guard_.allows(*node) ? 1 : 0;
        if (use != nullptr) judge_node(*node, *use);
      }
    }
    if (guarded_layers > 0 && !context_.option<bool>("behind_layers")) {
      context_.warn(
          {"",
           fmt::format(
               "layers stay float32, as their results reach an ArgMax, a comparison or another discontinuity ({})",
               guarded_layers),
           {"if a near tie may go either way, set the option behind_layers of float16"}});
    }
    return std::move(safety_);
  }

 private:
  [[nodiscard]] bool is_float(const Value* value) const {
    return value != nullptr && context_[*value].type.is_tensor() &&
           context_[*value].type.element_type == ElementType::Float;
  }
  [[nodiscard]] const Use* use_of(const Node& node) const {
    const Operator* definition = context_.registry().find_operator(node);
    if (definition == nullptr || rewrites::is_redefined(*definition) || node.has_subgraphs()) return nullptr;
    const Use* use = definition->trait<Support>(node.opset());
    return use != nullptr && (use->accepts == nullptr || use->accepts(node)) ? use : nullptr;
  }
  /// Whether each reader of a constant could take it in float16.
  [[nodiscard]] bool may_be_rounded(const Value& constant) const {
    return std::ranges::all_of(constant.uses(), [&](const onnxray::Use& read) {
      const Use* use = use_of(*read.node);
      return takes_either(context_.registry(), *read.node, read.index) ||
             (use != nullptr && !use->fixed_inputs.contains(read.index) &&
              keeps_low_bits_from_discontinuities(*read.node, read.index));
    });
  }
  [[nodiscard]] bool keeps_low_bits_from_discontinuities(const Node& node, size_t input) const {
    const Operator* definition = context_.registry().find_operator(node);
    if (definition->rounding_ignored_inputs.contains(input)) return true;
    const auto gives_floats = [&](const Value* output) {
      return output == nullptr || !output->is_used() || is_floating(context_[*output].type.element_type);
    };
    return definition->continuous_inputs.contains(input) && guard_.allows(node) &&
           std::ranges::all_of(node.outputs(), gives_floats);
  }

  /// Overflow is judged by the ranges, which the findings only sum up.
  void note(const Finding& finding) {
    const bool vanishes = finding.kind == Finding::Kind::VanishingValue ||
                          finding.kind == Finding::Kind::SeenVanishing ||
                          finding.kind == Finding::Kind::VanishingConstant;
    if (vanishes && finding.value != nullptr && !finding.is_minor) is_named_[*finding.value] = true;
  }

  /// What leads to a periodic function, back to the last layer.
  [[nodiscard]] ValueMap<bool> find_angles() const {
    const auto transfer = [&](Flow<bool>& flow) {
      if (&flow.node().graph().model() != &model_) return;
      const Use* use = use_of(flow.node());
      const bool is_periodic = use != nullptr && use->kind == Use::Kind::Periodic;
      if (!is_periodic && (!flow.any_output() || guard_.is_layer(flow.node()))) return;
      for (size_t i = 0; i < flow.node().inputs().size(); ++i) {
        if (is_float(flow.node().input(i))) flow.set_input(i, true);
      }
    };
    return Dataflow<bool>{.direction = Direction::Backward, .join = std::logical_or(), .transfer = transfer}.solve(
        context_.registry(), model_);
  }

  void protect_poles(const Node& node) {
    const Use* use = use_of(node);
    for (size_t index = 0; use != nullptr && index < node.inputs().size(); ++index) {
      const Value* value = use->poles.contains(index) ? node.input(index) : nullptr;
      for (; value != nullptr; value = source_of(*value)) {
        const ValueRange& range = precision_.possible[*value];
        if (std::max(range.low, -range.high) >= least_normal) break;
        safety_.values[*value] = false;
      }
    }
  }

  /// The one float that the value's node only moves, or null.
  [[nodiscard]] const Value* source_of(const Value& value) const {
    const Node* node = value.producer();
    const Operator* definition = node != nullptr ? context_.registry().find_operator(*node) : nullptr;
    if (definition == nullptr || !is_float(node->input(0)) ||
        std::ranges::count_if(node->inputs(), [&](const Value* input) { return is_float(input); }) != 1)
      return nullptr;
    return definition->is_view(*node) || definition->passed_inputs.contains(0) ? node->input(0) : nullptr;
  }

  void judge_values(const Graph& graph) {
    for (const Value* input : graph.inputs()) {
      // What a loop carries may grow with the number of its steps.
      judge_value(*input, graph.parent() == nullptr ? Evidence::Typical : Evidence::Masked);
    }
    for (const Value* weight : graph.initializers()) {
      if (weight->is_fixed_initializer()) judge_constant(*weight);
    }
    for (const Node* node : graph.nodes()) {
      Evidence evidence = Evidence::None;
      const auto add = [&](const Value& value) {
        if (is_floating(context_[value].type.element_type)) evidence = std::max(evidence, evidence_[value]);
      };
      for_each_read(*node, add);
      for (const Graph* inner : node->subgraphs()) {
        judge_values(*inner);
        for_each_present(inner->outputs(), add);
      }
      // A row of a table is as typical as a layer's output.
      const auto is_table = [&](const Value* input) { return is_float(input) && is_weight(context_, *input); };
      if (std::ranges::any_of(node->inputs(), is_table)) evidence = std::max(evidence, Evidence::Typical);
      const Use* use = use_of(*node);
      for_each_present(node->outputs(), [&](const Value& output) {
        if (rewrites::stored_constant(context_, &output)) return judge_constant(output);
        judge_value(output, evidence, use != nullptr && use->kind == Use::Kind::Growing);
      });
    }
  }

  void judge_constant(const Value& value) {
    const double magnitude = precision_.possible[value].magnitude();
    evidence_[value] = magnitude <= largest ? Evidence::None : Evidence::Masked;
    safety_.values[value] =
        is_float(&value) && !is_named_[value] && magnitude <= largest && (magnitude == 0 || magnitude >= least_normal);
  }

  void judge_value(const Value& value, Evidence evidence, bool needs_proof = false) {
    const ValueRange& possible = precision_.possible[value];
    const std::optional<ValueRange>& seen = precision_.seen[value];
    const bool is_proved = possible.magnitude() <= largest;
    const double magnitude = seen.value_or(possible).magnitude();
    // A mask may be made in the run, as by ConstantOfShape.
    const bool is_huge = (seen && magnitude > largest) || std::max(possible.low, -possible.high) > largest;
    if (evidence == Evidence::None && is_huge) evidence = Evidence::Masked;
    evidence_[value] = is_proved && evidence == Evidence::Masked ? Evidence::Typical : evidence;
    const bool is_seen =
        evidence == Evidence::Typical && !needs_proof && seen && seen->magnitude() * headroom <= largest;
    const bool is_tiny = magnitude > 0 && magnitude < least_normal * headroom;
    safety_.values[value] = is_float(&value) && (is_proved || is_seen) && !is_tiny && !is_named_[value];
  }

  void judge_node(const Node& node, const Use& use) {
    if (use.kind == Use::Kind::Periodic) return;
    Operands operands;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const Value* input = node.input(index);
      if (input == nullptr || use.fixed_inputs.contains(index)) continue;
      // It may be a float, which would have to change too.
      if (context_[*input].type.element_type == ElementType::Unknown) return;
      if (!is_float(input)) continue;
      if (!safety_.values[*input] || !keeps_low_bits_from_discontinuities(node, index)) return;
      operands.inputs.push_back(index);
    }
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      const Value* output = node.output(index);
      if (output == nullptr || use.fixed_outputs.contains(index)) continue;
      if (context_[*output].type.element_type == ElementType::Unknown) return;
      if (!is_float(output)) continue;
      if (!safety_.values[*output]) return;
      operands.outputs.push_back(output);
    }
    if (operands.outputs.empty() ? !operands.inputs.empty() : guard_.allows(node))
      safety_.nodes[node] = std::move(operands);
  }

  RewriteContext& context_;
  const Model& model_;
  const Precision& precision_;
  rewrites::RoundingGuard guard_;
  ValueMap<Evidence> evidence_;
  /// `precision` finds that it vanishes.
  ValueMap<bool> is_named_;
  Safety safety_;
};

}  // namespace

Safety find_safety(RewriteContext& context, const Precision& precision) { return Judge(context, precision).judge(); }

bool is_weight(const RewriteContext& context, const Value& value) {
  constexpr int64_t fewest_elements = 256;
  const TensorPtr stored = rewrites::stored_constant(context, &value);
  return stored && stored->size() >= fewest_elements;
}

bool takes_either(const Registry& registry, const Node& node, size_t input) {
  const Operator* definition = registry.find_operator(node);
  return definition != nullptr && definition->gives_sizes && definition->shape_only_inputs.contains(input);
}

}  // namespace onnxray::float16
