#include "diff/demands.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "onnxray/flow/walk.h"
#include "onnxray/tools/target.h"

namespace onnxray::tools {
namespace {

using terms::Numbering;

bool has_several_symbols(const Condition& condition) {
  std::unordered_set<Dim> symbols;
  for (const Comparison& one : condition.alternatives()) {
    for (const Dim& symbol : one.difference.symbols()) symbols.insert(symbol);
  }
  return symbols.size() > 1;
}

Condition in_shared_sizes(const Condition& condition, const Numbering& numbering) {
  Condition shared(condition.is_true());
  for (const auto& [kind, difference] : condition.alternatives())
    shared |= Condition({kind, numbering.translated(difference)});
  return shared;
}

/// Shown for each alternative of `given` apart.
bool implies(const Condition& given, const Condition& wanted, const Facts& known) {
  return !given.is_true() && std::ranges::all_of(given.alternatives(), [&](const Comparison& one) {
    if (std::ranges::count(wanted.alternatives(), one) != 0) return true;
    Facts facts = known;
    return !facts.learn(Condition(one)) || facts.proves(wanted);
  });
}

std::vector<Requirement> requirements_of(const Graph& graph, const Numbering& numbering) {
  const ShapeInference& shapes = *numbering.subject().shapes;
  if (&graph == &numbering.subject().model.graph()) return shapes.requirements();
  const std::span<const Requirement> demands = shapes.requirements(graph);
  return {demands.begin(), demands.end()};
}

/// Nodes with one such number fail on the same inputs.
size_t failure_number(const Node& node, Numbering& numbering) {
  if (!regions_of(node).empty()) return numbering.table.new_number();
  return numbering.table.number(numbering.key_of(node, numbering.subject().registry.find_operator(node)));
}

/// What A demands in one scope.
class Demands {
 public:
  explicit Demands(Numbering& a) : a_(a) {}

  /// The first is the scope's own, and the others are calls and branches that it is sure to run.
  void add(const Graph& graph) { graphs_.push_back(&graph); }
  [[nodiscard]] bool may_run() const { return a_.subject().shapes->may_run(*graphs_[0]); }

  bool has_node(size_t number) {
    for (; numbered_ < graphs_.size(); ++numbered_) {
      for (const Node* node : graphs_[numbered_]->nodes()) nodes_.insert(failure_number(*node, a_));
    }
    return nodes_.contains(number);
  }

  bool imply(const Condition& wanted) {
    const Facts& facts = a_.subject().shapes->facts(*graphs_[0]);
    if (facts.proves(wanted)) return true;
    for (; listed_ < graphs_.size(); ++listed_) {
      for (const Requirement& one : requirements_of(*graphs_[listed_], a_))
        conditions_.push_back(in_shared_sizes(one.condition, a_));
    }
    return std::ranges::count(conditions_, wanted) != 0 ||
           std::ranges::any_of(conditions_, [&](const Condition& one) { return implies(one, wanted, facts); });
  }

 private:
  Numbering& a_;
  std::vector<const Graph*> graphs_;
  std::set<size_t> nodes_;
  std::vector<Condition> conditions_;
  /// For how many of the graphs those two have been made.
  size_t numbered_ = 0;
  size_t listed_ = 0;
};

}  // namespace

std::optional<Diagnostic> new_requirement(Numbering& a, Numbering& b) {
  std::map<size_t, Demands> of_a;
  for (const auto& [graph, scope] : a.scopes) of_a.try_emplace(scope, a).first->second.add(*graph);
  for (const auto& [graph, scope] : b.scopes) {
    Demands& always = of_a.at(0);
    Demands& demands = of_a.contains(scope) ? of_a.at(scope) : always;
    if (!demands.may_run()) continue;
    if (!b.subject().shapes->may_run(*graph)) return {{owner_of(*graph)->place(), "a branch of it cannot run"}};
    for (const auto& [condition, node, reason] : requirements_of(*graph, b)) {
      // One on a single size may sum up what several nodes demand.
      const bool is_own_demand = &node->graph() == graph && has_several_symbols(condition);
      if (is_own_demand && demands.has_node(failure_number(*node, b))) continue;
      const Condition wanted = in_shared_sizes(condition, b);
      if (demands.imply(wanted) || (&demands != &always && always.imply(wanted))) continue;
      return {{node->place(), printable("B requires " + condition.to_string() + ", and A is not known to"), {reason}}};
    }
  }
  return std::nullopt;
}

std::optional<Diagnostic> new_failure(const Numbering& a, const Numbering& b) {
  for (const auto& [number, node] : b.applied) {
    if (node != nullptr && !a.applied.contains(number))
      return {{node->place(), "it may fail on some data, and A has no such node"}};
  }
  return std::nullopt;
}

// Shape rules and folding take types that the specification does not, as int32 pads or the Ceil of an integer.
std::optional<Diagnostic> new_refusal(const Registry& registry, const Pairing& pairing) {
  const std::string runtime = "onnxruntime";
  if (!Target::is_installed(runtime)) return std::nullopt;
  const Target target = Target::load(runtime);
  const auto refusals = [&](const Model& model, const AnalysisSettings& settings) -> std::vector<Diagnostic> {
    try {
      Analyses analyses(registry, model, settings);
      std::vector<Diagnostic> found = target.refusals(analyses);
      // A custom operator, or a newer version of the file, is for another runtime.
      std::set<std::string> foreign = {""};
      for (const Graph* graph : found.empty() ? std::vector<const Graph*>() : model.graphs()) {
        for (const Node* node : graph->nodes()) {
          if (!node->domain().empty() && model.find_function(*node) == nullptr) foreign.insert(node->place());
        }
      }
      std::erase_if(found, [&](const Diagnostic& refusal) { return foreign.contains(refusal.place); });
      return found;
    } catch (const Error& error) {
      return {error.diagnostic()};
    }
  };
  const std::vector<Diagnostic> of_b = refusals(pairing.b, pairing.b_settings);
  if (of_b.empty()) return std::nullopt;
  const std::vector<Diagnostic> of_a = refusals(pairing.a, pairing.a_settings);
  if (of_b.size() <= of_a.size()) return std::nullopt;
  const Diagnostic& first = *std::mismatch(of_a.begin(), of_a.end(), of_b.begin()).second;
  return Diagnostic{first.place, "ONNX Runtime would refuse it: " + first.message};
}

}  // namespace onnxray::tools
