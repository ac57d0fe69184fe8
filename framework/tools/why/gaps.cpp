#include "why/gaps.h"

#include <algorithm>
#include <unordered_set>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/tools/describe.h"
#include "why/chain.h"

namespace onnxray::tools {

const Value& GapFinder::first_without_rank(const Value& value) {
  std::unordered_set<const Value*> path;
  const Value* first = &value;
  while (!firsts_.contains(first)) {
    path.insert(first);
    if (first->producer() != nullptr && lacks_shape_rule(registry_, *first->producer())) break;
    std::vector<const Value*> sources = handed_to(registry_, *first);
    if (const Node* node = first->producer())
      sources.insert(sources.end(), node->inputs().begin(), node->inputs().end());
    const auto earlier = std::ranges::find_if(
        sources, [&](const Value* source) { return lacks_rank(source) && !path.contains(source); });
    if (earlier == sources.end()) break;
    first = *earlier;
  }
  first = firsts_.try_emplace(first, first).first->second;
  for (const Value* passed : path) firsts_[passed] = first;
  return *first;
}

Gap GapFinder::rank_gap(const Value& value, std::string what) {
  const Value* first = &first_without_rank(value);
  if (first->producer() == nullptr && first->graph().parent() == nullptr) {
    return {std::move(what), "input " + in_quotes(first->name()), "the model declares no shape for it",
            "declare the input's shape in the model"};
  }
  const Node& node = first->producer() != nullptr ? *first->producer() : *first->graph().parent();
  const Loss* loss = shapes_.inference().loss(node);
  return {std::move(what), node.place(),
          loss != nullptr ? loss->reason : "its rule proves no rank for " + in_quotes(first->name()), remedy_at(node)};
}

Gap GapFinder::size_gap(const Value& value, const Dim& symbol, const Loss& origin) {
  const std::string name = symbol.to_string();
  if (origin.node == nullptr)
    return {name, "an input", origin.reason, "give that dimension a name or a size in the model"};
  if (origin.depends_on_data) {
    const Dim bound = shapes_.facts(value.graph()).upper_bound(symbol);
    return {bound.is_unknown() ? name : name + ", at most " + bound.to_string() + ',', origin.node->place(),
            origin.reason, ""};
  }
  const auto inputs = origin.node->inputs();
  const auto rankless =
      std::find_if(inputs.begin(), inputs.end(), [&](const Value* input) { return lacks_rank(input); });
  if (rankless != inputs.end() && !lacks_shape_rule(registry_, *origin.node)) return rank_gap(**rankless, name);
  return {name, origin.node->place(), origin.reason, remedy_at(*origin.node)};
}

bool GapFinder::lacks_rank(const Value* value) const {
  return value != nullptr && innermost_shape(shapes_.type(*value)) == nullptr;
}

std::string GapFinder::remedy_at(const Node& node) const {
  if (!lacks_shape_rule(registry_, node)) return "";
  return "give " + operator_name(node) + " a shape rule, in a plugin or an operator file; `onnxray define` drafts one";
}

std::vector<Gap> GapFinder::gaps(const Value& value) {
  if (lacks_rank(&value)) return {rank_gap(value, "the rank")};
  std::vector<Gap> found;
  for (const Dim& symbol : symbols_in(shapes_.type(value))) {
    if (const Loss* origin = shapes_.inference().origin(symbol)) found.push_back(size_gap(value, symbol, *origin));
  }
  return found;
}

Explanation explain_shape(Analyses& analyses, const Value& value) {
  const auto& shapes = analyses.get<Shapes>();
  return {shape_chain(analyses.registry(), shapes, value), GapFinder(analyses.registry(), shapes).gaps(value)};
}

std::vector<Explanation> explain_shapes(Analyses& analyses, const std::string& name) {
  std::vector<const Value*> values;
  std::vector<const Value*> outputs;
  std::vector<std::string> names;
  for (const Graph* graph : analyses.model().graphs()) {
    for_each_defined(*graph, [&](const Value& value) {
      if (value.name() == name) values.push_back(&value);
      if (!name.empty() && value.producer() != nullptr && value.producer()->name() == name) outputs.push_back(&value);
      names.push_back(value.name());
    });
  }
  if (values.empty() && outputs.empty())
    throw Error("the model has no value " + in_quotes(name) + did_you_mean(name, names));
  std::vector<Explanation> explanations;
  for (const Value* value : values.empty() ? outputs : values) explanations.push_back(explain_shape(analyses, *value));
  return explanations;
}

}  // namespace onnxray::tools
