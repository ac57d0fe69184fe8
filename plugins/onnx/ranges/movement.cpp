// Bounds for operators that move, select or make elements.

#include "onnx/ranges/groups.h"

namespace onnxray::ops {
namespace {

/// Output 0 has elements of those of these inputs that are present.
RangeRule drawn_from(Positions inputs) {
  return [inputs](RangeContext& node) {
    std::optional<ValueRange> all;
    for (size_t index = 0; index < node.input_count(); ++index) {
      if (inputs.contains(index) && node.has_input(index))
        all = hull(all.value_or(node.input(index)), node.input(index));
    }
    node.set_output(0, all.value_or(exactly(0)));
  };
}

void bound_all_parts(RangeContext& node) {
  for (size_t index = 0; index < node.output_count(); ++index)
    node.set_output(index, hull(node.input(0), node.input(0)));
}

void bound_pad(RangeContext& node) {
  const ValueRange filler = node.opset() < 11 ? exactly(node.attribute<float>("value", 0)) : node.input(2);
  const bool fills = node.attribute<std::string>("mode", "constant") == "constant";
  node.set_output(0, hull(node.input(0), fills ? filler : node.input(0)));
}

void bound_scatter(RangeContext& node) {
  const auto reduction = node.attribute<std::string>("reduction", "none");
  if (reduction == "mul") return;
  const ValueRange updates = node.input(2);
  node.set_output(0, reduction == "add" ? node.input(0) + with_zero(sizes_from(node, 2, 0) * updates)
                                        : hull(node.input(0), updates));
}

void bound_filled(RangeContext& node) {
  const TensorPtr value = node.attribute<TensorPtr>("value", nullptr);
  node.set_output(0, exactly(value ? value->load().item<double>() : 0));
}

/// Indices along one axis, where `axis` is the attribute's default.
void bound_indices(RangeContext& node, size_t output, int64_t axis) {
  node.set_output(output, {0, std::max(axis_size(node, 0, node.attribute<int64_t>("axis", axis)).high - 1, 0.0)});
}

}  // namespace

void bound_movement(Registry& registry) {
  const auto bound = [&](std::initializer_list<std::string_view> names, const RangeRule& rule) {
    bound_by(registry, "", names, rule);
  };
  bound({"Compress",        "ConcatFromSequence", "DepthToSpace",  "Expand",        "Gather",
         "GatherElements",  "GatherND",           "Identity",      "Optional",      "OptionalGetElement",
         "ReverseSequence", "SequenceAt",         "SequenceEmpty", "SequenceErase", "Slice",
         "SpaceToDepth",    "SplitToSequence",    "Tile",          "Transpose",     "Unique"},
        drawn_from({0}));
  bound({"Concat", "SequenceConstruct"}, drawn_from(Positions::all()));
  bound({"Range", "SequenceInsert", "TensorScatter"}, drawn_from({0, 1}));
  bound({"OneHot"}, drawn_from({2}));
  bound({"Split"}, bound_all_parts);
  bound({"CenterCropPad", "MaxUnpool", "Trilu"},
        [](RangeContext& node) { node.set_output(0, with_zero(node.input(0))); });
  bound({"Pad"}, bound_pad);
  bound({"Scatter", "ScatterElements", "ScatterND"}, bound_scatter);
  bound({"ConstantOfShape"}, bound_filled);
  bound({"EyeLike"}, [](RangeContext& node) { node.set_output(0, {0, 1}); });
  bound({"NonZero", "SequenceLength", "Shape", "Size"}, [](RangeContext& node) { node.set_output(0, {0, 0x1p62}); });
  bound({"ArgMax", "ArgMin"}, [](RangeContext& node) { bound_indices(node, 0, 0); });
  bound({"TopK"}, [](RangeContext& node) {
    node.set_output(0, hull(node.input(0), node.input(0)));
    bound_indices(node, 1, -1);
  });
}

}  // namespace onnxray::ops
