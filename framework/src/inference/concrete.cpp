// Shape rules and kernels on data that exist.

#include "onnxray/execution/concrete.h"

#include <fmt/format.h>

#include <algorithm>

#include "algebra/polynomial.h"
#include "inference/rule_call.h"
#include "onnxray/inference.h"
#include "onnxray/kernel_context.h"
#include "support/exceptions.h"

namespace onnxray {
namespace {

/// Afterwards only the call's results may be read.
void run_rule_on(inference::RuleCall& call, std::span<const Datum> inputs) {
  const Node& node = call.node;
  std::vector<Inferred> known(node.inputs().size());
  call.inputs.resize(known.size());
  for (size_t i = 0; i < known.size(); ++i) {
    if (node.input(i) == nullptr) continue;
    known[i] = Inferred::of(i < inputs.size() ? inputs[i] : Datum());
    call.inputs[i].value = &known[i];
  }
  call.run();
}

}  // namespace

std::optional<std::string> rule_gives_up(const Node& node, const Operator& definition, std::span<const Datum> inputs) {
  inference::RuleCall call(node, definition);
  run_rule_on(call, inputs);
  return std::move(call.gave_up ? call.gave_up : call.disputed);
}

std::vector<Type> output_types(const Node& node, const Operator& definition, std::span<const Datum> inputs) {
  inference::RuleCall call(node, definition);
  run_rule_on(call, inputs);
  std::vector<Type> types;
  types.reserve(call.outputs.size());
  for (Inferred& output : call.outputs) {
    const auto is_negative = [](const Dim& dim) { return dim.is_integer() && dim.integer() < 0; };
    if (output.type.shape && std::ranges::any_of(*output.type.shape, is_negative)) {
      throw Error(node.place(), fmt::format("output {} would be {}", types.size(), output.type.to_string()));
    }
    if (inference::has_too_many_axes(node, output.type)) {
      throw Error(node.place(), fmt::format("output {} would have {} axes; the limit is {}", types.size(),
                                            output.type.shape->size(), inference::most_axes(node)));
    }
    types.push_back(std::move(output.type));
  }
  return types;
}

std::optional<std::string> contradiction(const Node& node, std::span<const Type> types,
                                         std::span<const Datum> outputs) {
  std::unordered_map<Dim, int64_t> found;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.output(i) == nullptr) continue;
    const auto because = [&](const std::string& rule) {
      return fmt::format("the kernel gave {} as output {}, but the shape rule says {}", execution::describe(outputs[i]),
                         i, rule);
    };
    if (!execution::fits(outputs[i], types[i])) return because(types[i].to_string());
    for (size_t axis = 0; types[i].is_tensor() && types[i].shape && axis < types[i].shape->size(); ++axis) {
      const Dim& dim = (*types[i].shape)[axis];
      if (dim.is_integer() || dim.is_unknown()) continue;
      const int64_t size = outputs[i].tensor().shape()[axis];
      const Interval bounds = algebra::range_of(dim);
      if (size > bounds.high) return because(fmt::format("that axis {} is at most {}", axis, bounds.high));
      if (size < bounds.low) return because(fmt::format("that axis {} is at least {}", axis, bounds.low));
      if (const int64_t earlier = found.try_emplace(dim, size).first->second; earlier != size)
        return because(fmt::format("that axis {} is as long as another, which has {}", axis, earlier));
    }
  }
  return std::nullopt;
}

std::vector<Datum> evaluate(const Node& node, const Operator& definition, std::span<const Datum> inputs) {
  if (!definition.kernel) throw Error(node.place(), "the operator " + printable(definition.key()) + " has no kernel");
  const std::vector<Type> types = output_types(node, definition, inputs);
  std::vector<Datum> outputs(types.size());
  try {
    KernelContext context(node, definition, inputs, types, outputs);
    definition.kernel(context);
  } catch (...) {
    throw current_error().at(node.place());
  }
  if (auto problem = contradiction(node, types, outputs)) throw Error(node.place(), std::move(*problem));
  return outputs;
}

}  // namespace onnxray
