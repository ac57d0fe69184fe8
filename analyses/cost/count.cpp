// Asks each node's rule, and adds up through subgraphs and calls.

#include "cost/count.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cost/amounts.h"
#include "cost/weights.h"
#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/stop.h"
#include "onnxray/tools/describe.h"

namespace onnxray::analyses {
namespace {

/// The cost of a graph or node. Each operator has what its nodes do themselves.
struct Account {
  Tally total;
  std::map<std::string, Tally> operators;

  void add(const Account& other) {
    analyses::add(total, other.total);
    for (const auto& [name, tally] : other.operators) analyses::add(operators[name], tally);
  }
  /// Sets each tally to `change(itself, its like in other)`.
  template <class Change> void combine(Account other, const Change& change) {
    total = change(total, other.total);
    for (const auto& [name, tally] : other.operators) operators.try_emplace(name);
    for (auto& [name, tally] : operators) tally = change(tally, other.operators[name]);
  }
};

/// Each input is read once, however often the node lists it.
Dim usual_bytes(const CostContext& node) {
  const Operator& definition = node.definition();
  const auto inputs = node.node().inputs();
  Dim bytes;
  bool only_views = !definition.views.empty();
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (!node.has_output(output) || definition.viewed_input(node.node(), output)) continue;
    bytes += node.output_bytes(output);
    only_views = false;
  }
  std::unordered_set<const Value*> read;
  for (size_t input = 0; !only_views && input < inputs.size(); ++input) {
    if (!definition.shape_only_inputs.contains(input) && read.insert(inputs[input]).second)
      bytes += node.input_bytes(input);
  }
  return bytes;
}

class Counter {
 public:
  Counter(const Registry& registry, const Model& model, const ShapeInference& shapes, Cost& cost)
      : registry_(registry), shapes_(shapes), cost_(cost), weights_(registry, model, shapes) {}

  /// A graph that never runs has weights, and nothing else.
  Account count(const Graph& graph, bool runs) {
    Account account;
    std::unordered_map<Dim, int64_t> limits;
    for (const Node* node : graph.nodes()) {
      check_stop();
      std::string gap;
      const CostContext::Said said = runs ? ask(*node, gap) : CostContext::Said{.bytes_moved = 0};
      Tally own = weights_.claim(*node, said.packed);
      const auto amount = [&](const Dim& count, bool is_upper_bound) -> Amount {
        if (count.is_integer() && count.integer() >= 0) return {is_upper_bound ? 0 : count, count, count.integer()};
        if (count.is_unknown() || count.is_integer()) return {0, Dim::unknown(), Interval::no_high};
        const auto [limit, is_new] = limits.try_emplace(count);
        if (is_new) limit->second = std::max<int64_t>(shapes_.facts(graph).bounds(count).high, 0);
        return {is_upper_bound ? 0 : count, count, limit->second};
      };
      own.macs = amount(said.macs, said.is_upper_bound);
      own.other_ops = amount(said.other_ops, said.is_upper_bound);
      own.bytes_moved = amount(said.bytes_moved.value(), false);
      if (gap.empty() && lacks_bound(own)) gap = unknown_size_reason(*node);

      const std::string name = tools::operator_name(*node);
      ++node_counts[name];
      add(account.operators[name], own);
      add(account.total, own);
      const Account inner = count_regions(*node, said, runs, gap);
      account.add(inner);
      add(own, inner.total);
      cost_.nodes[*node] = own;
      if (!gap.empty()) cost_.uncounted.push_back({node->place(), gap});
    }
    return account;
  }

  std::map<std::string, int64_t> node_counts;

 private:
  static bool lacks_bound(const Tally& tally) {
    return std::ranges::any_of(amounts_of_tally, [&](auto amount) { return (tally.*amount).most.is_unknown(); });
  }

  [[nodiscard]] std::string unknown_size_reason(const Node& node) const {
    for (const auto values : {node.inputs(), node.outputs()}) {
      for (const Value* value : values) {
        if (value != nullptr && shapes_.type(*value).byte_size().is_unknown())
          return "the size of " + in_quotes(value->name()) + " is unknown: it is " + shapes_.type(*value).to_string();
      }
    }
    return "its count is too large, or does not follow from the shapes";
  }

  /// The result has its `bytes_moved`. `gap` gets the reason if there is no rule, or it fails.
  CostContext::Said ask(const Node& node, std::string& gap) const {
    const Operator* definition = registry_.find_operator(node);
    if (definition == nullptr && node.graph().model().find_function(node) != nullptr)
      return {.bytes_moved = 0, .entries = {{regions_of(node).front(), 1, 1}}};
    CostContext::Said said{Dim::unknown(), Dim::unknown(), false, Dim::unknown()};
    if (definition == nullptr) return gap = tools::operator_name(node) + " is not defined", said;
    CostContext context(node, *definition, shapes_);
    try {
      said.bytes_moved = usual_bytes(context);
      const Costs::Value* rule = definition->trait<Costs>(node.opset());
      if (rule == nullptr && (definition->views.empty() || said.bytes_moved != 0))
        return gap = tools::operator_name(node) + " has no cost rule", said;
      if (rule != nullptr) (*rule)(context);
    } catch (const Error& error) {
      return gap = error.diagnostic().message, said;
    } catch (const std::bad_optional_access&) {
      return gap = unknown_size_reason(node), said;
    }
    const Dim bytes = context.said().bytes_moved.value_or(*said.bytes_moved);
    said = context.said();
    said.bytes_moved = bytes;
    return said;
  }

  Account count_regions(const Node& node, const CostContext::Said& said, bool runs, std::string& gap) {
    std::optional<Account> all;
    for (const Graph* graph : regions_of(node)) {
      const auto named = std::ranges::find(said.entries, graph, &CostContext::Entry::graph);
      const auto entry = named != said.entries.end() ? *named : CostContext::Entry{graph, 0, Dim::unknown()};
      const bool enters = runs && entry.most != 0 && shapes_.may_run(*graph);
      Account account = count(*graph, enters);
      const bool had_bound = !lacks_bound(account.total);
      const bool is_alternative = said.enters_one && entry.least != entry.most;
      if (enters && !is_alternative)
        account.combine({}, [&](const Tally& once, const Tally&) { return repeated(once, entry, shapes_); });
      if (gap.empty() && had_bound && lacks_bound(account.total)) {
        gap = entry.most.is_unknown() ? "nothing bounds how often its graph runs"
                                      : "sizes in its graph change from one iteration to the next";
      }
      if (!all) {
        all = std::move(account);
      } else if (is_alternative) {
        all->combine(std::move(account), either);
      } else {
        all->add(account);
      }
    }
    return std::move(all).value_or(Account());
  }

  const Registry& registry_;
  const ShapeInference& shapes_;
  Cost& cost_;
  WeightLedger weights_;
};

/// For an order among formulas: the value where each size is an ordinary one.
std::array<int64_t, 3> ordinary_values(const Tally& tally) {
  constexpr int64_t ordinary_size = 128;
  std::array<int64_t, 3> values = {};
  std::ranges::transform(amounts_of_tally, values.begin(), [&](auto member) {
    const Amount& amount = tally.*member;
    const Dim& formula = amount.most.is_unknown() ? amount.least : amount.most;
    Bindings sizes;
    for (const Dim& symbol : formula.symbols()) sizes[symbol.to_string()] = ordinary_size;
    return amount.limit != Interval::no_high ? amount.limit : formula.evaluate(sizes).value_or(Interval::no_high);
  });
  return values;
}

void add_layers(const Registry& registry, const Model& model, Cost& cost) {
  NodeMap<bool> is_in_layer(model);
  for (const LayerStack& stack : find_layers(registry, model)) {
    std::vector<Cost::OfLayer>& layers = cost.stacks.emplace_back();
    for (const Layer& layer : stack) {
      Tally& tally = layers.emplace_back(Cost::OfLayer{layer, {}}).tally;
      for (const Node* node : layer.nodes) add(tally, cost.nodes[*node]), is_in_layer[*node] = true;
    }
  }
  for (const Node* node : model.graph().nodes()) {
    if (!is_in_layer[*node]) add(cost.outside_layers, cost.nodes[*node]);
  }
}

}  // namespace

void count_costs(const Registry& registry, const Model& model, const ShapeInference& shapes, Cost& cost) {
  cost.nodes = NodeMap<Tally>(model);
  Counter counter(registry, model, shapes, cost);
  const Account account = counter.count(model.graph(), true);
  cost.total = account.total;
  for (const auto member : amounts_of_tally) {
    // The nodes need not all have their most at the same sizes.
    Amount& amount = cost.total.*member;
    if (!amount.most.is_unknown())
      amount.limit = std::min(amount.limit, shapes.facts(model.graph()).bounds(amount.most).high);
    if (amount.most.is_unknown() && cost.uncounted.empty())
      cost.uncounted.push_back({"", "a total is too long for one formula, or too large", {"bind some sizes"}});
  }
  std::multimap<std::array<int64_t, 3>, std::string, std::greater<>> ranking;
  for (const auto& [name, tally] : account.operators) ranking.emplace(ordinary_values(tally), name);
  for (const auto& [values, name] : ranking)
    cost.operators.push_back({name, counter.node_counts[name], account.operators.at(name)});
  add_layers(registry, model, cost);
}

}  // namespace onnxray::analyses
