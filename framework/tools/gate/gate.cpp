#include "onnxray/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "gate/cost_limits.h"
#include "gate/interface.h"
#include "onnxray/flow/walk.h"
#include "onnxray/results/memory_plan.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/diff.h"
#include "onnxray/tools/target.h"
#include "why/chain.h"
#include "why/gaps.h"

namespace onnxray {
namespace {

/// The shapes behind these are only the file's word, which a gate takes if the pipeline says so.
std::vector<Diagnostic> unproved_declarations(Analyses& analyses) {
  std::vector<Diagnostic> failures;
  if (inference_options(analyses.settings()).declared_shapes == InferenceOptions::DeclaredShapes::Trust)
    return failures;
  const auto& shapes = analyses.get<Shapes>();
  const auto is_believed = [&](const Value* output) { return output != nullptr && shapes.type(*output).shape; };
  for (const Graph* graph : all_graphs(analyses.model())) {
    for (const Node* node : shapes.inference().may_run(*graph) ? graph->nodes() : std::span<const Node* const>()) {
      if (!tools::lacks_shape_rule(analyses.registry(), *node) || std::ranges::none_of(node->outputs(), is_believed))
        continue;
      failures.push_back({node->place(),
                          tools::operator_name(*node) + " has no shape rule, so its shapes are not proved",
                          {"define it, or give the shape pass `declared_shapes: trust`"}});
    }
  }
  return failures;
}

/// One for each place where knowledge is lost, as all that follows from it has the same cure.
std::vector<Diagnostic> shape_failures(Analyses& analyses, bool needs_sizes) {
  const auto& shapes = analyses.get<Shapes>();
  std::vector<Diagnostic> failures;
  std::vector<std::vector<const Value*>> affected;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  tools::GapFinder finder(analyses.registry(), shapes);
  for (const Graph* graph : analyses.model().graphs()) {
    if (!shapes.inference().may_run(*graph)) continue;
    for_each_defined(*graph, [&](const Value& value) {
      const Type& type = shapes.type(value);
      const Shape* shape = tools::innermost_shape(type);
      if (shape != nullptr && (!needs_sizes || std::ranges::all_of(*shape, &Dim::is_exact))) return;
      std::vector<tools::Gap> gaps = finder.gaps(value);
      if (gaps.empty()) {
        gaps.push_back({"",
                        value.producer() != nullptr ? value.producer()->place() : "input " + in_quotes(value.name()),
                        "its items may differ in size", ""});
      }
      for (const tools::Gap& gap : gaps) {
        const auto [entry, is_new] = positions.try_emplace({gap.place, gap.reason}, failures.size());
        if (is_new) {
          failures.push_back(
              {gap.place, fmt::format("{} is {}: {}", in_quotes(value.name()), type.to_string(), gap.reason)});
          if (!gap.remedy.empty()) failures.back().notes.push_back(gap.remedy);
          affected.emplace_back();
        } else if (affected[entry->second].empty() || affected[entry->second].back() != &value) {
          affected[entry->second].push_back(&value);
        }
      }
    });
  }
  for (size_t i = 0; i < failures.size(); ++i) {
    constexpr size_t most_named = 8;
    const std::span<const Value* const> others = affected[i];
    if (others.empty()) continue;
    failures[i].notes.push_back(fmt::format("it reaches {}: {}{}", tools::count_of(std::ssize(others), "more value"),
                                            tools::name_list(others.first(std::min(others.size(), most_named))),
                                            others.size() > most_named ? ", ..." : ""));
  }
  return failures;
}

std::vector<Diagnostic> memory_failures(Analyses& analyses, int64_t most) {
  const auto& plan = analyses.get<MemoryPlan>();
  std::vector<Diagnostic> failures;
  for (const std::string& name : plan.unbounded)
    failures.push_back(
        {"dimension " + in_quotes(name), "it has no upper limit, so neither has the total", {"state one in `dims`"}});
  for (const MemoryPlan::OpenSize& size : plan.open_sizes)
    failures.push_back({size.node->place(),
                        "nothing bounds the size " + in_quotes(size.name) + ": " + size.reason,
                        {"state a bound in `dims`"}});
  if (failures.empty() && !plan.is_complete()) {
    const Value& first = *plan.uncounted.front();
    failures.push_back({first.producer() != nullptr ? first.producer()->place() : "input " + in_quotes(first.name()),
                        "the total leaves out " + in_quotes(first.name()), plan.left_out});
  }
  if (plan.total_bytes() <= most) return failures;
  failures.push_back(
      {plan.peak_node != nullptr ? plan.peak_node->place() : "",
       fmt::format("the total is {} ({} bytes), but may be {} at most", tools::format_bytes(plan.total_bytes()),
                   plan.total_bytes(), tools::format_bytes(most)),
       {fmt::format("the weights take {}, and the arena {}; `onnxray plan` has the rest",
                    tools::format_bytes(plan.weight_bytes), tools::format_bytes(plan.arena_bytes))}});
  return failures;
}

void add_operator_failures(const Node& node, const Node* call, const std::vector<std::string>& allowed,
                           std::vector<Diagnostic>& failures) {
  const bool is_call = node.graph().model().find_function(node) != nullptr;
  const bool is_listed = std::ranges::count(allowed, tools::domain_name(node.domain()) + ':' + node.op_type()) != 0;
  if (is_call && is_listed) return;
  if (!is_call && !is_listed) {
    failures.push_back(
        {(call != nullptr ? *call : node).place(), tools::operator_name(node) + " is not among the operators"});
    if (call != nullptr) failures.back().notes.push_back("in the function, at " + node.place());
  }
  for (const Graph* region : regions_of(node)) {
    for (const Node* inner : region->nodes())
      add_operator_failures(*inner, call == nullptr && is_call ? &node : call, allowed, failures);
  }
}

std::vector<Diagnostic> diff_failures(const Analyses& analyses, const std::string& path, bool needs_proof) {
  const Model original = Model::load(path);
  const tools::ModelDiff found =
      tools::diff_models(analyses.registry(), original, analyses.model(), {.settings = analyses.settings()});
  if (found.difference) return {*found.difference};
  return needs_proof ? found.unproved : std::vector<Diagnostic>();
}

}  // namespace

std::vector<Gate::Failure> Gate::failures(const Analyses& analyses) const {
  std::vector<Failure> all;
  const auto add = [&](const char* requirement, const std::vector<Diagnostic>& causes) {
    for (const Diagnostic& cause : causes) all.push_back({requirement, cause});
  };
  // What the gate asks for must not end up in the caller's results and annotations.
  Analyses own(analyses.registry(), analyses.model(), analyses.settings());
  if (shapes != Shapes::Any || total_bytes)
    add(shapes != Shapes::Any ? "shapes" : "total_bytes", unproved_declarations(own));
  if (shapes != Shapes::Any) add("shapes", shape_failures(own, shapes == Shapes::Exact));
  if (total_bytes) add("total_bytes", memory_failures(own, *total_bytes));
  std::ranges::move(tools::cost_failures(*this, own), std::back_inserter(all));
  if (operators) {
    std::vector<Diagnostic> strangers;
    for (const Node* node : analyses.model().graph().nodes())
      add_operator_failures(*node, nullptr, *operators, strangers);
    add("operators", strangers);
  }
  if (!target.empty()) add("target", tools::Target::load(target).refusals(own));
  if (!interface.empty())
    add("interface", tools::interface_breaks(analyses.registry(), analyses.model(), Model::load(interface)));
  if (!equal_to.empty()) add("equal_to", diff_failures(analyses, equal_to, true));
  if (!close_to.empty()) add("close_to", diff_failures(analyses, close_to, false));
  if (allows_warnings) return all;
  add("warnings", analyses.model().warnings());
  add("warnings", analyses.warnings());
  if (tools::computed<onnxray::Shapes>(analyses) == nullptr)
    add("warnings", own.get<onnxray::Shapes>().inference().warnings());
  return all;
}

}  // namespace onnxray
