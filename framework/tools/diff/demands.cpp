#include "diff/demands.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "onnxray/flow/walk.h"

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

/// By operator, position and type: a node that is given sizes or axes which are not int64. Shape rules read those of
/// any type, but most operators do not allow them.
auto unusual_size_types(const Numbering::Subject& subject) {
  std::map<std::tuple<std::string, size_t, ElementType>, const Node*> found;
  for (const Graph* graph : all_graphs(subject.model)) {
    for (const Node* node : graph->nodes()) {
      const Operator* definition = subject.registry.find_operator(*node);
      for (size_t index = 0; definition != nullptr && index < node->inputs().size(); ++index) {
        const bool is_size = definition->size_inputs.contains(index) || definition->axes_inputs.contains(index);
        if (!is_size || node->input(index) == nullptr) continue;
        const ElementType type = subject.shapes->type(*node->input(index)).element_type;
        if (is_integer(type) && type != ElementType::Int64) found.try_emplace({definition->key(), index, type}, node);
      }
    }
  }
  return found;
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

}  // namespace

std::vector<Diagnostic> new_demands(Numbering& a, Numbering& b) {
  std::vector<Diagnostic> demands;
  if (std::optional<Diagnostic> requirement = new_requirement(a, b)) demands.push_back(std::move(*requirement));
  const auto of_a = unusual_size_types(a.subject());
  for (const auto& [use, node] : unusual_size_types(b.subject())) {
    if (of_a.contains(use)) continue;
    demands.push_back({node->place(), fmt::format("input {} is {}, which a runtime may refuse", std::get<1>(use),
                                                  onnxray::name_of(std::get<2>(use)))});
  }
  return demands;
}

}  // namespace onnxray::tools
