// Inference of subgraphs, and of what would follow one.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "inference/inferrer.h"
#include "onnxray/registry.h"

namespace onnxray::inference {

SubgraphExit Inferrer::infer_subgraph(RuleCall& call, const Graph& graph, SubgraphEntry entry) {
  const auto inputs = graph.inputs();
  const auto has_default = [](const Value* input) { return input->initializer() != nullptr; };
  if (entry.inputs.size() > inputs.size() || !std::ranges::all_of(inputs.subspan(entry.inputs.size()), has_default)) {
    throw Error(call.node.place(), fmt::format("its graph {} must have {} inputs, but has {}", in_quotes(graph.name()),
                                               entry.inputs.size(), inputs.size()));
  }
  // Entering costs more with each level, as the facts and the captured sizes of all levels are copied.
  int64_t depth = 0;
  for (const Node* around = graph.parent(); around != nullptr; around = around->graph().parent()) ++depth;
  visits_left_ -= depth * depth * (entry.repeats ? depth : 1);
  Scope& outer = *call.scope;
  // What runs exactly once is as good as written out in place.
  const bool in_place = entry.certain && !entry.repeats;
  Scope scope{&graph,
              in_place ? outer.facts : std::make_shared<Facts>(*outer.facts),
              &outer,
              entry.certain,
              outer.repeats || entry.repeats,
              call.earlier_symbols};
  for (const Node* node : graph.nodes()) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr) store(scope, *output, {});
    }
  }
  subgraph_facts_[detail::graph_key(graph)] = scope.facts;
  SubgraphExit exit{std::vector<Inferred>(graph.outputs().size()), nullptr};
  // The values of a graph that never runs are annotated all the same, as far as that goes.
  const bool reachable = scope.facts->decide(entry.given) != Truth::No;
  const auto mark_dead = [&](Failure failure) {
    dead_graphs_[detail::graph_key(graph)] = failure;
    return exit;
  };
  subgraph_demands_.erase(detail::graph_key(graph));
  dead_graphs_.erase(detail::graph_key(graph));
  if (reachable && !learn(scope, entry.given)) return mark_dead(Failure::OfSize);
  try {
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      Type& type = entry.inputs[i].type;
      const Type& declared = inputs[i]->declared_type();
      if (type.kind == Type::Kind::Unknown && declared.is_tensor()) type = Type::tensor(declared.element_type);
      complete_sizes(scope, call.node, entry.inputs[i]);
    }
    infer_graph(scope, std::move(entry.inputs));
  } catch (const Error& error) {
    if (entry.certain) throw;
    call.notes.push_back(error.diagnostic().place + ": " + error.diagnostic().message);
    if (reachable)
      warn(call.node, fmt::format("its graph {} fails if it runs: {}", in_quotes(graph.name()), call.notes.back()));
    return mark_dead(scope.current != nullptr ? kind_of_failure(scope, *scope.current) : Failure::OfSize);
  }
  if (!reachable) return mark_dead(Failure::None);
  for (size_t i = 0; i < exit.outputs.size(); ++i) exit.outputs[i] = copy_of(scope, *graph.outputs()[i]);
  exit.facts = scope.facts;
  return exit;
}

// The rule is asked again, with a name in place of each size and of each element that is no constant.
Inferrer::Failure Inferrer::kind_of_failure(Scope& scope, const Node& node) {
  const Operator* definition = registry_->find_operator(node);
  if (definition == nullptr || !node.subgraphs().empty()) return Failure::OfSize;
  Scope trial{nullptr, std::make_shared<Facts>(), &scope, false, scope.repeats, symbols_.count()};
  RuleCall call(node, *definition);
  call.inferrer = this;
  call.scope = &trial;
  for (const Value* input : node.inputs()) {
    call.inputs.emplace_back();
    if (input == nullptr) continue;
    Inferred& known = call.copies.emplace_front(copy_of(scope, *input));
    call.inputs.back().value = &known;
    if (input->producer() == nullptr || input->producer()->inputs().empty() || !known.type.shape) continue;
    known = {known.type};
    for (Dim& size : *known.type.shape) size = make_size(trial, {&node, "it stands for any size"});
  }
  const bool was_trial = std::exchange(is_trial_, true);
  Failure failure = Failure::OfSize;
  try {
    call.run();
  } catch (const Error&) {
    failure = Failure::OfRank;
  }
  is_trial_ = was_trial;
  return failure;
}

// The trial scope owns no graph, so what it learns stays out of the earlier values. The later ones are inferred again.
bool Inferrer::can_go_on(RuleCall& call, const SubgraphExit& exit) {
  constexpr size_t most_nodes = 64;
  if (!exit.facts) return false;
  if (is_trial_ || !may_look_ahead_) return true;
  Scope& outer = *call.scope;
  Scope trial{nullptr, std::make_shared<Facts>(*exit.facts), &outer, false, outer.repeats, symbols_.count()};
  for (size_t i = 0; i < exit.outputs.size(); ++i) {
    if (call.node.output(i) != nullptr) store(trial, *call.node.output(i), exit.outputs[i]);
  }
  const auto later = call.node.graph().nodes().subspan(call.node.index() + 1);
  const SizeLimits limits = limits_;
  bool succeeds = is_trial_ = true;
  try {
    for (const Node* node : later.first(std::min(later.size(), most_nodes))) infer_node(trial, *node);
  } catch (const Error&) {
    succeeds = false;
  }
  is_trial_ = false;
  if (succeeds) limits_ = limits;
  return succeeds;
}

}  // namespace onnxray::inference
