// The table of a model's local functions, and the limits on calling them.

#include <fmt/core.h>

#include <algorithm>

#include "graph/store.h"

namespace onnxray {
namespace detail {
namespace {

std::string function_label(const Function& function) {
  const std::string name = function.domain.empty() ? function.name : function.domain + ":" + function.name;
  return "function " + in_quotes(function.overload.empty() ? name : name + ":" + function.overload);
}

/// What expanding all calls in a graph comes to. The counts are doubles because they can grow exponentially.
struct ExpansionCost {
  double nodes = 0;
  size_t depth = 0;    ///< of calls
  size_t nesting = 0;  ///< of subgraphs, with the bodies of functions in place of their calls
  /// How often each attribute of the function is copied. A graph that is passed in it counts that often.
  std::map<std::string_view, double> copies;
};

class CallChecker {
 public:
  CallChecker(const FunctionTable& table, const ModelLimits& limits) : table_(table), limits_(limits) {}

  void check(const Graph& graph) {
    for (const Function& function : table_.list) cost_of(function);
    ExpansionCost total;
    add(graph, 1, 0, total);
    if (total.nodes - fields(graph).store->nodes.size() > static_cast<double>(limits_.expanded_nodes)) {
      throw Error(fmt::format("expanding its function calls would add more than {} nodes, which is the limit",
                              limits_.expanded_nodes));
    }
  }

 private:
  const ExpansionCost& cost_of(const Function& function) {
    if (const auto known = costs_.find(&function); known != costs_.end()) return known->second;
    if (auto caller = std::ranges::find(callers_, &function); caller != callers_.end()) {
      Diagnostic report{function_label(function), "it calls itself"};
      while (++caller != callers_.end()) report.notes.push_back("through " + function_label(**caller));
      throw Error(std::move(report));
    }
    require_depth(function, callers_.size() + 1);
    callers_.push_back(&function);
    ExpansionCost cost;
    add(function.body->graph(), 1, 0, cost);
    for (const Attribute& attribute : function.attributes) {
      for_each_graph(attribute.value,
                     [&](const Graph* graph) { add(*graph, 1 + cost.copies[attribute.name], cost.nesting + 1, cost); });
    }
    callers_.pop_back();
    require_depth(function, ++cost.depth);
    return costs_[&function] = std::move(cost);
  }

  void add(const Graph& graph, double times, size_t nesting, ExpansionCost& total) {
    note_nesting(nesting, total);
    constexpr double far_too_many = 1e100;  // keeps products finite
    const auto product = [&](double a, double b) { return std::min(a * b, far_too_many); };
    for (const Node* node : graph.nodes()) {
      const Function* function = table_.find(*node);
      const ExpansionCost* callee = function == nullptr ? nullptr : &cost_of(*function);
      total.nodes += product(times, callee == nullptr ? 1 : 1 + callee->nodes);
      if (callee != nullptr) total.depth = std::max(total.depth, callee->depth);
      // A graph that a call passes may be put at the deepest place in the function.
      const size_t deepest = nesting + (callee == nullptr ? 0 : callee->nesting);
      note_nesting(deepest, total);
      for (const Attribute& attribute : node->attributes()) {
        double copies = times;
        if (callee != nullptr && callee->copies.contains(attribute.name)) {
          copies = product(times, std::max(1.0, callee->copies.at(attribute.name)));
        }
        if (!attribute.reference.empty()) total.copies[attribute.reference] += copies;
        for_each_graph(attribute.value, [&](const Graph* inner) {
          ++open_graphs_;
          add(*inner, copies, deepest + 1, total);
          --open_graphs_;
        });
      }
    }
  }

  /// Graphs and calls are entered by recursion, so their depths must add up and not multiply.
  void note_nesting(size_t nesting, ExpansionCost& total) const {
    total.nesting = std::max(total.nesting, nesting);
    if (std::max(nesting, open_graphs_) <= limits_.nesting) return;
    throw Error(fmt::format("with those in functions, subgraphs are nested more than {} deep, which is the limit",
                            limits_.nesting));
  }

  void require_depth(const Function& function, size_t depth) const {
    if (depth <= limits_.call_depth) return;
    throw Error(function_label(function),
                fmt::format("calls are nested more than {} deep, which is the limit", limits_.call_depth));
  }

  const FunctionTable& table_;
  const ModelLimits& limits_;
  std::unordered_map<const Function*, ExpansionCost> costs_;
  std::vector<const Function*> callers_;
  size_t open_graphs_ = 0;  ///< that this check has entered, in all of `callers_`
};

}  // namespace

const Function* FunctionTable::find(const Node& call) const {
  const auto found = positions.find({call.domain(), call.op_type(), call.overload()});
  return found == positions.end() ? nullptr : &list[found->second];
}

std::shared_ptr<FunctionTable> make_function_table(std::vector<Function> functions, const Graph& graph) {
  if (functions.empty()) return nullptr;
  auto table = std::make_shared<FunctionTable>();
  table->list = std::move(functions);
  for (size_t position = 0; position < table->list.size(); ++position) {
    Function& function = table->list[position];
    if (canonical_domain(function.domain).empty()) function.domain.clear();
    if (!function.body) throw Error(function_label(function), "it has no body");
    if (!table->positions.try_emplace({function.domain, function.name, function.overload}, position).second) {
      throw Error(function_label(function), "it is defined twice");
    }
  }
  CallChecker(*table, fields(graph).store->limits).check(graph);
  return table;
}

}  // namespace detail

const std::vector<Function>& Model::functions() const {
  static const std::vector<Function> none;
  return store_->functions ? store_->functions->list : none;
}

void Model::set_functions(std::vector<Function> functions) {
  store_->functions = detail::make_function_table(std::move(functions), graph());
  detail::note_edit(graph());
}

const Function* Model::find_function(const Node& call) const {
  return store_->functions ? store_->functions->find(call) : nullptr;
}

}  // namespace onnxray
