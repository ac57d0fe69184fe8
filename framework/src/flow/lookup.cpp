#include "onnxray/lookup.h"

#include "onnxray/flow/walk.h"

namespace onnxray {

std::vector<const Value*> values_named(const Model& model, const std::string& name) {
  if (const Value* value = model.graph().find(name)) return {value};
  std::vector<const Value*> found;
  std::vector<std::string> names;
  const Value* of_named_node = nullptr;
  for (const Graph* graph : all_graphs(model)) {
    for_each_defined(*graph, [&](const Value& value) {
      if (names.emplace_back(value.name()) == name) found.push_back(&value);
      if (of_named_node == nullptr && value.producer() != nullptr && value.producer()->name() == name)
        of_named_node = &value;
    });
  }
  if (!found.empty()) return found;
  const bool is_node = of_named_node != nullptr && !name.empty();
  throw Error(
      "the model has no value " + in_quotes(name) +
      (is_node ? "; that is the node which gives " + in_quotes(of_named_node->name()) : did_you_mean(name, names)));
}

const Value& main_value_named(const Model& model, const std::string& name) {
  const Value& value = *values_named(model, name).front();
  if (&value.graph() == &model.graph()) return value;
  throw Error(owner_of(value.graph())->place(), in_quotes(name) + " is inside this node, and not in the main graph");
}

}  // namespace onnxray
