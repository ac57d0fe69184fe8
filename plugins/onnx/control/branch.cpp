// If.

#include <algorithm>

#include "control.h"
#include "join.h"
#include "onnxray/cost_context.h"

namespace onnxray::ops::control {
namespace {

void infer_only_branch(ShapeContext& node, const Graph& branch) {
  SubgraphExit exit = node.infer_subgraph(branch, {.certain = true});
  for (size_t i = 0; i < exit.outputs.size(); ++i) node.set_output(i, std::move(exit.outputs[i]));
}

void infer_if(ShapeContext& node) {
  const Graph& then_branch = node.subgraph("then_branch");
  const Graph& else_branch = node.subgraph("else_branch");
  require_outputs(node, then_branch, node.output_count());
  require_outputs(node, else_branch, node.output_count());
  const Dim flag = node.input(0).integer();
  const Condition taken = ne(flag, 0);
  const Condition skipped = eq(flag, 0);

  const SubgraphExit yes = node.proves(taken) ? SubgraphExit{} : node.infer_subgraph(then_branch, {.given = taken});
  const SubgraphExit no = node.proves(skipped) ? SubgraphExit{} : node.infer_subgraph(else_branch, {.given = skipped});
  if (node.proves(taken)) return infer_only_branch(node, then_branch);
  if (node.proves(skipped)) return infer_only_branch(node, else_branch);
  if (!yes.facts || !no.facts) {
    node.require(yes.facts ? taken : skipped, yes.facts ? "the else branch cannot run" : "the then branch cannot run");
    return infer_only_branch(node, yes.facts ? then_branch : else_branch);
  }

  // PyTorch's squeeze of one axis is such an If, and what follows seldom takes both ranks.
  const auto differ_in_rank = [](const Inferred& a, const Inferred& b) {
    return a.type.shape && b.type.shape && a.type.shape->size() != b.type.shape->size();
  };
  const bool ranks_differ = !std::ranges::equal(yes.outputs, no.outputs, std::not_fn(differ_in_rank));
  if (const bool yes_fits = ranks_differ && node.can_go_on(yes); ranks_differ && yes_fits != node.can_go_on(no)) {
    node.require(yes_fits ? taken : skipped, "later nodes refuse the rank that the other branch gives");
    if (node.proves(yes_fits ? taken : skipped)) return infer_if(node);
  }

  const auto either = [&](const Dim& a, const Dim& b, bool is_size) -> Dim {
    if (a == b || a.is_unknown() || b.is_unknown()) return a == b ? a : Dim::unknown();
    if (!node.is_local(b) && yes.facts->proves(eq(a, b))) return b;
    if (!node.is_local(a) && no.facts->proves(eq(a, b))) return a;
    if (!node.is_local(a) && !node.is_local(b) && (flag.is_exact() || !is_size)) return node.select(taken, a, b);
    return is_size ? node.data_dependent(max(yes.facts->upper_bound(a), no.facts->upper_bound(b))) : Dim::unknown();
  };
  for (size_t i = 0; i < node.output_count(); ++i)
    node.set_output(i, join(node, yes.outputs[i], no.outputs[i], either));
  if (ranks_differ) node.rank_varies("the branches give unlike ranks, and either may run");
}

void run_if(KernelContext& node) {
  const Graph& branch = node.subgraph(node.input(0).item<int64_t>() != 0 ? "then_branch" : "else_branch");
  std::vector<Datum> results = node.run_subgraph(branch, {});
  for (size_t i = 0; i < results.size(); ++i) node.set_output(i, std::move(results[i]));
}

void count_if_cost(CostContext& node) {
  const Graph& then_branch = node.subgraph("then_branch");
  const Graph& else_branch = node.subgraph("else_branch");
  const Dim flag = !node.shapes().may_run(then_branch) ? 0 : !node.shapes().may_run(else_branch) ? 1 : node.integer(0);
  const bool is_decided = !flag.is_unknown() && flag.is_exact();
  const Dim taken = is_decided ? indicator(ne(flag, 0)) : Dim::unknown();
  node.runs({&then_branch, is_decided ? taken : 0, is_decided ? taken : 1});
  node.runs({&else_branch, is_decided ? 1 - taken : 0, is_decided ? 1 - taken : 1});
  node.runs_one();
  node.bytes_moved(0);
}

Border if_border(const NodeContext& node) {
  Border border{.conditions = {node.node().input(0)}};
  for (const Graph* branch : node.node().subgraphs()) {
    for (size_t i = 0; i < node.output_count(); ++i)
      border.forwarded.push_back({at_or_null(branch->outputs(), i), node.node().output(i)});
  }
  return border;
}

}  // namespace

void register_branches(Registry& registry) {
  registry.op("", "If")
      .inputs(1)
      .outputs(1, Operator::many)
      .attributes({"then_branch", "else_branch"})
      .deterministic()
      .with<MovesTensors>({})
      .with<Costs>(count_if_cost)
      .border(if_border)
      .shape(infer_if)
      .kernel(run_if);
}

}  // namespace onnxray::ops::control
