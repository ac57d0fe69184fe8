// The normalizations of the last axes, with the fused ones of com.microsoft.

#include "operators.h"

namespace onnxray::gpu {
namespace {

void record_layer_normalization(Recorder& step) {
  const bool centered = step.definition().name == "LayerNormalization";
  const Operand x = step.input(0);
  step.normalize_layers({.x = x,
                         .axis = step.own_axis(x.rank()),
                         .centered = centered,
                         .epsilon = step.attribute<float>("epsilon"),
                         .scale = step.input(1),
                         .shift = step.input(2),
                         .y = step.output(0),
                         .mean = centered ? step.output(1) : Operand(),
                         .inverse_deviation = step.output(centered ? 2 : 1)});
}

void record_skip_layer_normalization(Recorder& step) {
  const bool centered = step.definition().name == "SkipLayerNormalization";
  const Operand x = step.input(0);
  step.normalize_layers({.x = x,
                         .axis = x.rank() - 1,
                         .centered = centered,
                         .epsilon = step.attribute<float>("epsilon"),
                         .skip = step.input(1).size() > 0 ? step.input(1) : Operand(),
                         .bias = step.input(centered ? 4 : 3),
                         .scale = step.input(2),
                         .shift = centered ? step.input(3) : Operand(),
                         .y = step.output(0),
                         .sum = step.output(3),
                         .mean = step.output(1),
                         .inverse_deviation = step.output(2)});
}

}  // namespace

void add_layer_normalizations(Implementations& table) {
  for (const auto* name : {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"})
    table.add("", name, {.record = record_layer_normalization, .in_place = true});
  for (const auto* name : {"SkipLayerNormalization", "SkipSimplifiedLayerNormalization"})
    table.add(microsoft, name, {.record = record_skip_layer_normalization, .in_place = true});
}

}  // namespace onnxray::gpu
