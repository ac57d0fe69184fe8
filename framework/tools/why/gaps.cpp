#include <algorithm>

#include "onnxray/flow/walk.h"
#include "onnxray/registry.h"
#include "onnxray/tools/describe.h"
#include "why/chain.h"

namespace onnxray::tools {
namespace {

class GapFinder {
 public:
  GapFinder(const Registry& registry, const Shapes& shapes) : registry_(registry), shapes_(shapes) {}

  /// Walks back from a value of unknown rank to the first one.
  [[nodiscard]] Gap rank_gap(const Value& value, std::string what) const {
    ValueMap<bool> seen(value.graph().model());
    const Value* first = &value;
    while (true) {
      seen[*first] = true;
      if (first->producer() != nullptr && lacks_rule(*first->producer())) break;
      std::vector<const Value*> sources = handed_to(registry_, *first);
      if (const Node* node = first->producer())
        sources.insert(sources.end(), node->inputs().begin(), node->inputs().end());
      const auto earlier = std::find_if(sources.begin(), sources.end(),
                                        [&](const Value* source) { return lacks_rank(source) && !seen[*source]; });
      if (earlier == sources.end()) break;
      first = *earlier;
    }
    if (first->producer() == nullptr && first->graph().parent() == nullptr) {
      return {std::move(what), "input " + in_quotes(first->name()), "the model declares no shape for it",
              "declare the input's shape in the model"};
    }
    const Node& node = first->producer() != nullptr ? *first->producer() : *first->graph().parent();
    const Loss* loss = shapes_.inference().loss(node);
    return {std::move(what), node.place(),
            loss != nullptr ? loss->reason : "its rule proves no rank for " + in_quotes(first->name()),
            remedy_at(node)};
  }

  [[nodiscard]] Gap size_gap(const Value& value, const Dim& symbol, const Loss& origin) const {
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
    if (rankless != inputs.end() && !lacks_rule(*origin.node)) return rank_gap(**rankless, name);
    return {name, origin.node->place(), origin.reason, remedy_at(*origin.node)};
  }

 private:
  [[nodiscard]] bool lacks_rank(const Value* value) const {
    return value != nullptr && innermost_shape(shapes_.type(*value)) == nullptr;
  }

  [[nodiscard]] bool lacks_rule(const Node& node) const {
    const Operator* definition = registry_.find_operator(node);
    return definition != nullptr ? !definition->shape : node.graph().model().find_function(node) == nullptr;
  }

  [[nodiscard]] std::string remedy_at(const Node& node) const {
    if (!lacks_rule(node)) return "";
    return "give " + operator_name(node) +
           " a shape rule, in a plugin (--plugin) or a YAML file (`operators` in a pipeline)";
  }

  const Registry& registry_;
  const Shapes& shapes_;
};

std::vector<Gap> shape_gaps(const Registry& registry, const Shapes& shapes, const Value& value) {
  const GapFinder finder(registry, shapes);
  if (innermost_shape(shapes.type(value)) == nullptr) return {finder.rank_gap(value, "the rank")};
  std::vector<Gap> gaps;
  for (const Dim& symbol : symbols_in(shapes.type(value))) {
    if (const Loss* origin = shapes.inference().origin(symbol)) gaps.push_back(finder.size_gap(value, symbol, *origin));
  }
  return gaps;
}

}  // namespace

Explanation explain_shape(Analyses& analyses, const Value& value) {
  const auto& shapes = analyses.get<Shapes>();
  return {shape_chain(analyses.registry(), shapes, value), shape_gaps(analyses.registry(), shapes, value)};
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
