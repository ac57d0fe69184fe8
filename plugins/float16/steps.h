#pragma once

// The steps of the rewrite `float16`, in their order.

#include "onnxray/results/precision.h"
#include "onnxray/rewrite.h"
#include "onnxray/rewrite/float16.h"

namespace onnxray::float16 {

void attach_support(Registry& registry);

/// The inputs, by position, and the outputs whose type changes if a node is converted.
struct Operands {
  std::vector<size_t> inputs;
  std::vector<const Value*> outputs;
};

struct Safety {
  /// The nodes that may be converted.
  NodeMap<std::optional<Operands>> nodes;
  /// The values that may be stored in float16.
  ValueMap<bool> values;
};
Safety find_safety(RewriteContext& context, const Precision& precision);

/// Whether it is a constant so large that its bytes count for more than a Cast.
bool is_weight(const RewriteContext& context, const Value& value);
/// Whether the input is one of which the node reads only the shape, so that either type will do.
bool takes_either(const Registry& registry, const Node& node, size_t input);

/// Of the safe nodes: all layers and all that read a weight, and those others with which the fewest Casts are needed.
NodeMap<bool> choose_nodes(const RewriteContext& context, const Safety& safety);

/// Converts those nodes and all safe weights, and counts each as a change.
void convert(RewriteContext& context, const Safety& safety, const NodeMap<bool>& chosen);

/// Runs both models on the samples, and gives the largest error as a share of an output's largest value.
/// Throws Error, with each output, if that passes `tolerance`.
double measure_error(const Registry& registry, const Model& converted, const Model& original,
                     const std::vector<Inputs>& samples, double tolerance);

}  // namespace onnxray::float16
