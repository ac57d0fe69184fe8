// Fits a model to the profile of a runtime: checks it, rewrites the nodes that are refused, and checks it again.

#include "target.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "conversion.h"
#include "onnxray/flow/stages.h"
#include "onnxray/imports.h"
#include "onnxray/results/precision.h"
#include "onnxray/stop.h"
#include "onnxray/tools/target.h"
#include "schemas.h"

namespace onnxray::opsets {
namespace {

using tools::Target;

/// The opset nearest to the model's among those of the target that have the most of its operators.
int best_opset(const Target& target, const Model& model, int own) {
  const OpsetRange allowed = target.opsets("");
  const std::vector<const Node*> nodes = rewrites::all_nodes(model);
  const auto distance = [&](int opset) {
    const auto lacking = std::ranges::count_if(nodes, [&](const Node* node) {
      return node->domain().empty() && target.has_operator(*node) && !target.has_operator(*node, opset);
    });
    return std::tuple(!allowed.contains(opset), lacking, std::abs(opset - own));
  };
  if (distance(own) == std::tuple(false, 0, 0)) return own;
  Integers candidates = integers_from(oldest_target_opset, newest_known_opset() + 1);
  candidates.push_back(own);
  return static_cast<int>(
      std::ranges::min(candidates, {}, [&](int64_t opset) { return distance(static_cast<int>(opset)); }));
}

class TargetFitter {
 public:
  explicit TargetFitter(RewriteContext& context)
      : context_(context), target_(Target::load(context.option<std::string>("target"))), draft_(draft_of(context)) {}

  void run() {
    for (const Node* node : rewrites::all_nodes(draft_.model)) places_[node] = node->place();
    const bool can_edit = !rewrites::refers_to_its_graph(draft_.model);
    const bool can_move = can_edit && !context_.option<bool>("keep_opset") && draft_.model.opsets().contains("");
    if (can_move) choose_opset();
    // Each sweep takes a node one step, as from Gelu to Erf, or from Erf to Tanh.
    constexpr int most_sweeps = 16;
    for (int sweep = 0;; ++sweep) {
      if (remove_unused_imports(draft_.model) != 0) context_.count_change();
      const std::optional<int64_t> newest = target_.newest_ir_version();
      if (newest && draft_.model.ir_version() > *newest && needed_ir_version(draft_) <= *newest) {
        draft_.model.set_ir_version(*newest);
        context_.count_change();
      }
      Analyses analyses(draft_.registry, draft_.model, draft_.settings);
      const std::vector<Target::Refusal> refusals = all_refusals(analyses);
      if (refusals.empty()) break;
      if (!can_edit || sweep == most_sweeps) throw Error(refusal_of_model(refusals));
      if (can_move && leave_early_opset()) continue;
      // A node that the target has may lack only a constant, so it is decomposed last.
      if (mend(refusals, analyses, false) || fold_inputs(refusals) || mend(refusals, analyses, true)) {
        tidy();
      } else {
        throw Error(refusal_of_model(refusals));
      }
    }
  }

 private:
  [[nodiscard]] int opset() const { return draft_.opset(); }

  /// Says why not, if it cannot.
  std::optional<Diagnostic> move_to(int goal) {
    if (std::optional<Diagnostic> refusal = convert(draft_, goal)) return refusal;
    context_.count_change();
    tidy();
    return std::nullopt;
  }

  void choose_opset() {
    const int goal = best_opset(target_, draft_.model, opset());
    if (goal == opset()) return;
    std::optional<Diagnostic> refusal = move_to(goal);
    if (!refusal || target_.opsets("").contains(opset())) return;  // decompositions may do
    refusal->message = "the target " + in_quotes(target_.name()) + " needs another opset, but " + refusal->message;
    throw Error(*refusal);
  }

  /// The rules write no nodes of the oldest opsets.
  bool leave_early_opset() {
    constexpr int goal = oldest_target_opset;
    return opset() < goal && target_.opsets("").contains(goal) && !move_to(goal);
  }

  /// Those of the target, and those of ONNX for the nodes that were made here.
  std::vector<Target::Refusal> all_refusals(Analyses& analyses) {
    std::vector<Target::Refusal> refusals = target_.refusals_with_nodes(analyses);
    for (const Node* node : rewrites::all_nodes(draft_.model)) {
      if (&draft_.origin(*node) == node) continue;
      draft_.begin_sweep();
      if (const auto fault = schema_fault(draft_, *node, node->opset()))
        refusals.push_back({node, {node->place(), *fault}});
    }
    return refusals;
  }

  /// Returns whether it changed anything.
  bool mend(const std::vector<Target::Refusal>& refusals, Analyses& analyses, bool is_last_resort) {
    draft_.begin_sweep();
    const Stages stages(draft_.registry, draft_.model);
    const std::set<const Value*> narrow = proved_narrow(refusals, analyses);
    const size_t before = context_.changes();
    for (const auto& [node, diagnostic] : refusals) {
      check_stop();
      if (node == nullptr || &node->graph().model() != &draft_.model || node->is_removed()) continue;
      first_refusals_.try_emplace(&draft_.origin(*node), diagnostic);
      const auto can_be_folded = [&](const Value* input) {
        return input != nullptr && input->producer() != nullptr && stages[*input] == Stage::Constant;
      };
      const bool waits =
          !is_last_resort && target_.has_operator(*node) && std::ranges::any_of(node->inputs(), can_be_folded);
      if (mend(
              *node, [&](const Value& value) { return narrow.contains(&value); }, !waits))
        context_.count_change();
    }
    return context_.changes() != before;
  }

  bool mend(const Node& node, const FitsInt32& fits, bool may_decompose) {
    if (opset() > newest_known_opset()) return false;
    std::vector<Rule> rules;
    const Operator* definition = draft_.registry.find_operator(node);
    if (opset() >= oldest_target_opset && target_.has_operator(node, node.opset()) && node.domain().empty() &&
        definition != nullptr && rewrites::is_standard(*definition)) {
      rules.emplace_back([&](NodeEditor& edit) { narrow_integers(edit, fits); });
      rules.emplace_back(merge_axes);
    }
    const Rule* decomposition = rewrites::find_decomposition(draft_.registry, node);
    if (decomposition != nullptr && may_decompose) rules.push_back(*decomposition);
    obstacles_.erase(&node);
    for (const Rule& rule : rules) {
      const std::optional<std::string> obstacle = NodeEditor(draft_, node, opset()).attempt(rule);
      if (!obstacle) return true;
      if (!obstacle->empty()) obstacles_.emplace(&node, *obstacle);
    }
    return false;
  }

  /// The int64 inputs and outputs of these nodes that fit int32. Bounds are asked for before any edit.
  std::set<const Value*> proved_narrow(const std::vector<Target::Refusal>& refusals, Analyses& analyses) const {
    const auto is_replaceable = [](const Value* input) {
      return input->initializer() && !input->is_fixed_initializer();
    };
    const bool bounds_hold = std::ranges::none_of(draft_.model.graph().inputs(), is_replaceable);
    std::set<const Value*> narrow;
    const auto consider = [&](const Value* value) {
      if (value == nullptr || draft_.known(*value).type.element_type != ElementType::Int64) return;
      const Precision* precision = bounds_hold ? analyses.find<Precision>() : nullptr;
      if (precision != nullptr && precision->possible[*value].magnitude() <= std::numeric_limits<int32_t>::max())
        narrow.insert(value);
    };
    for (const auto& [node, diagnostic] : refusals) {
      if (node == nullptr || &node->graph().model() != &draft_.model) continue;
      std::ranges::for_each(node->inputs(), consider);
      std::ranges::for_each(node->outputs(), consider);
    }
    return narrow;
  }

  /// Computes the constants that these nodes give or read, though `fold_constants` found them too large or quantized.
  bool fold_inputs(const std::vector<Target::Refusal>& refusals) {
    std::vector<const Node*> wanted;
    for (const auto& [node, diagnostic] : refusals) {
      if (node != nullptr && &node->graph().model() == &draft_.model) wanted.push_back(node);
    }
    if (!fold_constants_of(draft_, wanted, bytes_to_fold_)) return false;
    context_.count_change();
    return true;
  }

  /// Folds and merges what the rules left, by rewrites that bring in no operator.
  void tidy() {
    std::vector<std::string> names = {"fold_shapes", "fold_constants",     "remove_no_ops", "merge_reshapes",
                                      "merge_casts", "merge_initializers", "merge_nodes",   "remove_dead"};
    std::erase_if(names, [&](const std::string& name) { return draft_.registry.find_rewrite(name) == nullptr; });
    rewrite_model(draft_.registry, draft_.model, names, draft_.settings);
    draft_.note_change();
    context_.refresh_shapes();
  }

  /// One note for each node of the model that is in the way, with what became of it.
  [[nodiscard]] Diagnostic refusal_of_model(const std::vector<Target::Refusal>& refusals) const {
    Diagnostic all{"", "the model cannot be made to meet the target " + in_quotes(target_.name())};
    std::set<const Node*> listed;
    for (const auto& [node, diagnostic] : refusals) {
      const Node* origin = node != nullptr ? &draft_.origin(*node) : nullptr;
      if (origin != nullptr && !listed.insert(origin).second) continue;
      std::string note = diagnostic.message;
      if (const auto obstacle = obstacles_.find(node); obstacle != obstacles_.end())
        note += "; and " + obstacle->second;
      if (origin != node) {
        // A form that the target refuses is the nearer cause than the parts that were tried in its place.
        const auto first = first_refusals_.find(origin);
        const std::string parts = "it needs " + printable(node->op_type()) + ", but " + note;
        note = first == first_refusals_.end()  ? parts
               : target_.has_operator(*origin) ? first->second.message
                                               : first->second.message + "; " + parts;
      }
      const std::string& place = places_.contains(origin) ? places_.at(origin) : diagnostic.place;
      all.notes.push_back(place.empty() ? note : fmt::format("{}: {}", place, note));
    }
    return all;
  }

  RewriteContext& context_;
  const Target target_;
  Draft draft_;
  int64_t bytes_to_fold_ = most_folded_bytes(draft_.model);
  /// Of the nodes that the model had at first.
  std::map<const Node*, std::string> places_;
  std::map<const Node*, Diagnostic> first_refusals_;
  std::map<const Node*, std::string> obstacles_;
};

}  // namespace

void fit_target(RewriteContext& context) { TargetFitter(context).run(); }

}  // namespace onnxray::opsets
