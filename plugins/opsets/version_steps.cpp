// What each version of an operator changed, and how a node crosses that change. Attributes, inputs and types that are
// left over after a rule are refused by the check against the schema.

#include <algorithm>
#include <limits>

#include "rules.h"

namespace onnxray::opsets {
namespace {

using Steps = std::map<std::pair<std::string, int>, VersionStep>;
using Names = std::initializer_list<const char*>;

void nothing(NodeEditor& /*edit*/) {}

/// Drops an attribute where it says what the older version does anyway.
Rule drop_if(const char* attribute, const AttributeValue& neutral) {
  return [=](NodeEditor& edit) {
    const Attribute* given = edit.node.find_attribute(attribute);
    if (given == nullptr) return;
    const auto* number = std::get_if<int64_t>(&neutral);
    if (number != nullptr ? edit.integer(attribute, *number + 1) == *number
                          : edit.text(attribute, "") == std::get<std::string>(neutral)) {
      edit.drop(attribute);
    }
  };
}

/// Drops an attribute that bears only on types which the older version lacks.
Rule drop(const char* attribute) {
  return [=](NodeEditor& edit) { edit.drop(attribute); };
}

Rule refuse_text(const char* attribute, const std::vector<std::string>& lacking) {
  return [=](NodeEditor& edit) {
    const std::string given = edit.text(attribute, "");
    require(std::ranges::count(lacking, given) == 0, std::string(attribute) + " cannot be " + in_quotes(given));
  };
}

void list_to_input(NodeEditor& edit, const char* attribute, size_t index) {
  if (const Integers list = edit.list(attribute); !list.empty()) edit.set_input(index, edit.constant(list));
  edit.drop(attribute);
}

VersionStep list_became_input(const char* attribute) {
  return {[=](NodeEditor& edit) { list_to_input(edit, attribute, 1); },
          [=](NodeEditor& edit) {
            const Integers list = edit.list(attribute, 1);
            edit.keep_inputs(1);
            if (!list.empty()) edit.set(attribute, list);
          }};
}

void lower_unsqueeze(NodeEditor& edit) {
  if (edit.integers(edit.input(1)).empty()) return edit.replace({edit.input(0)});
  list_became_input("axes").down(edit);
}

void lower_reduction(NodeEditor& edit) {
  const bool has_none = edit.input(1) == nullptr || edit.known(edit.input(1)).type.shape == Shape{0};
  if (has_none && edit.integer("noop_with_empty_axes", 0) != 0) {
    const std::string& name = edit.node.op_type();
    require(!name.starts_with("ReduceL") && name != "ReduceSumSquare", "runtimes differ on what it gives without axes");
    return edit.replace({edit.input(0)});
  }
  if (has_none) edit.keep_inputs(1);
  list_became_input("axes").down(edit);
  edit.drop("noop_with_empty_axes");
}

/// Before opset 13, these work on all axes from `axis` on as one.
void raise_softmax(NodeEditor& edit) {
  if (edit.integer("axis", 1) == -1) return;
  const int64_t axis = edit.axis(1);
  const Shape shape = edit.shape(edit.input(0));
  if (std::all_of(shape.begin() + axis + 1, shape.end(), [](const Dim& size) { return size == 1; }))
    return edit.set("axis", axis);
  const Value* rows = edit.make("Flatten", {edit.input(0)}, {{"axis", axis}});
  const Value* result = edit.make_like({rows}, {{"axis", int64_t{-1}}});
  edit.replace({reshape_exactly(edit, result, edit.make("Shape", {edit.input(0)}), shape)});
}

void lower_softmax(NodeEditor& edit) {
  if (edit.integer("axis", -1) == -1) return edit.set("axis", int64_t{-1});
  const int64_t last = edit.rank(edit.input(0)) - 1;
  if (edit.axis(-1) == last) return;
  Integers order = integers_from(0, last + 1);
  std::swap(order[edit.axis(-1)], order[last]);
  const Value* result = edit.make_like({edit.transpose(edit.input(0), order)}, {{"axis", last}});
  edit.replace({edit.transpose(result, order)});
}

void raise_clip(NodeEditor& edit) {
  constexpr float largest = std::numeric_limits<float>::max();
  const bool is_wide = edit.type(edit.input(0)) == ElementType::Double;  // the old defaults are those of float
  if (edit.has("min") || is_wide) edit.set_input(1, edit.number(edit.real("min", -largest)));
  if (edit.has("max") || is_wide) edit.set_input(2, edit.number(edit.real("max", largest)));
  edit.drop("min");
  edit.drop("max");
}

void raise_pad(NodeEditor& edit) {
  edit.set_input(1, edit.constant(edit.list("pads")));
  if (edit.has("value")) edit.set_input(2, edit.number(edit.real("value", 0)));
  edit.drop("pads");
  edit.drop("value");
}

/// A list with `blocks` entries for each of `axes`, as one for all axes of input 0. `others` has the rest.
const Value* for_all_axes(NodeEditor& edit, const Value* list, const Integers& axes, const Value* others,
                          int64_t blocks) {
  const int64_t rank = edit.rank(edit.input(0));
  Integers picks = integers_from(0, blocks * rank);
  for (int64_t block = 0, next = blocks * rank; block < blocks; ++block) {
    for (const int64_t axis : axes) {
      require(-rank <= axis && axis < rank, "an axis is out of range");
      picks[block * rank + (axis < 0 ? axis + rank : axis)] = next++;
    }
  }
  return edit.make("Gather", {edit.concat({others, list}, 0), edit.constant(picks)});
}

void lower_pad_axes(NodeEditor& edit) {
  if (edit.input(3) != nullptr) {
    const Value* zeros = edit.constant(Integers(2 * edit.rank(edit.input(0))));
    edit.set_input(1, for_all_axes(edit, edit.input(1), edit.integers(edit.input(3)), zeros, 2));
  }
  edit.keep_inputs(edit.input(2) != nullptr ? 3 : 2);
}

void raise_resize_to_11(NodeEditor& edit) {
  const Value* scales = edit.input(1);
  if (edit.text("mode", "nearest") == "nearest") {
    require(std::ranges::all_of(edit.content(scales).to_vector<double>(), [](double scale) { return scale >= 1; }),
            "shrinking picks other elements");
  }
  edit.set_input(1, edit.constant(Tensor(ElementType::Float, {0})));
  edit.set_input(2, scales);
  edit.set("coordinate_transformation_mode", std::string("asymmetric"));
  edit.set("nearest_mode", std::string("floor"));
}

bool has_elements(const NodeEditor& edit, size_t input) {
  return edit.input(input) != nullptr && edit.known(edit.input(input)).type.shape != Shape{0};
}

void raise_resize_to_13(NodeEditor& edit) {
  refuse_text("coordinate_transformation_mode", {"tf_half_pixel_for_nn"})(edit);
  for (const size_t input : {1, 2}) {
    if (!has_elements(edit, input)) edit.set_input(input, nullptr);
  }
}

void lower_resize_to_12(NodeEditor& edit) {
  for (const size_t input : {1, 2}) {
    if (edit.input(input) == nullptr) edit.set_input(input, edit.constant(Tensor(ElementType::Float, {0})));
  }
}

void lower_resize_to_17(NodeEditor& edit) {
  drop_if("antialias", int64_t{0})(edit);
  drop_if("keep_aspect_ratio_policy", std::string("stretch"))(edit);
  if (const Integers axes = edit.list("axes"); !axes.empty()) {
    const int64_t rank = edit.rank(edit.input(0));
    if (has_elements(edit, 1)) {
      std::vector<double> whole(2 * rank, 1);
      std::fill_n(whole.begin(), rank, 0);
      const Tensor roi = rewrites::tensor_of_reals(edit.type(edit.input(1)), {2 * rank}, whole);
      edit.set_input(1, for_all_axes(edit, edit.input(1), axes, edit.constant(roi), 2));
    }
    if (has_elements(edit, 2)) {
      const Value* ones = edit.constant(Tensor::of({rank}, std::vector<float>(rank, 1)));
      edit.set_input(2, for_all_axes(edit, edit.input(2), axes, ones, 1));
    }
    if (has_elements(edit, 3))
      edit.set_input(3, for_all_axes(edit, edit.input(3), axes, edit.make("Shape", {edit.input(0)}), 1));
  }
  edit.drop("axes");
}

void lower_split(NodeEditor& edit) {
  if (!edit.has("num_outputs")) return;
  const int64_t count = std::ssize(edit.node.outputs());
  const int64_t axis = edit.integer("axis", 0);
  const std::optional<Shape> shape = edit.known(edit.input(0)).type.shape;
  if (!shape || !edit.proves(divisible((*shape)[edit.axis(0)], count))) {
    // All parts are rounded up, and the last one gets what is left.
    Integers shares(count, 1);
    Integers last(count, 0);
    shares.back() = 1 - count;
    last.back() = 1;
    const auto number = [&](int64_t value) { return edit.constant(Integers{value}); };
    const Value* total = edit.size(edit.input(0), axis);
    const Value* part = edit.make("Div", {edit.make("Add", {total, number(count - 1)}), number(count)});
    edit.set_input(1, edit.make("Add", {edit.make("Mul", {part, edit.constant(shares)}),
                                        edit.make("Mul", {total, edit.constant(last)})}));
  }
  edit.drop("num_outputs");
}

void lower_shape(NodeEditor& edit) {
  if (edit.integer("start", 0) == 0 && !edit.has("end")) return edit.drop("start");
  edit.replace({edit.slice(edit.make("Shape", {edit.input(0)}), 0, edit.integer("start", 0),
                           edit.integer("end", std::numeric_limits<int32_t>::max()))});
}

void lower_constant(NodeEditor& edit) {
  if (edit.has("value") || edit.has("sparse_value")) return;
  edit.node.become("Constant", {}, {{"value", StoredTensor::of(edit.content(edit.node.output(0)))}});
}

/// The mask changed its type in opset 10, and what runtimes put into it in opset 12.
void cross_dropout(NodeEditor& edit) {
  require(edit.input(2) == nullptr || edit.integers(edit.input(2)) == Integers{0}, "it is in training mode");
  edit.keep_outputs(1);
  edit.keep_inputs(1);
  edit.drop("ratio");
  edit.drop("seed");
}

void cross_batch_norm(NodeEditor& edit) {
  require(
      edit.integer("training_mode", 0) == 0 && std::ranges::none_of(edit.node.outputs().subspan(1), std::identity()),
      "it is in training mode");
  edit.keep_outputs(1);
  edit.drop("training_mode");
}

void drop_unit_dilations(NodeEditor& edit) {
  if (std::ranges::all_of(edit.list("dilations"), [](int64_t gap) { return gap == 1; })) edit.drop("dilations");
}

void lower_average_pool(NodeEditor& edit) {
  require(!edit.text("auto_pad", "").starts_with("SAME") ||
              std::ranges::equal(edit.list("strides"), edit.list("kernel_shape"), std::less_equal()) ||
              !edit.has("strides"),
          "its padding may be negative, which ONNX Runtime then refuses");
  drop_unit_dilations(edit);
}

void raise_dft(NodeEditor& edit) {
  edit.set_input(2, edit.constant(Tensor::of<int64_t>({}, {edit.integer("axis", 1)})));
  edit.drop("axis");
}

void lower_dft(NodeEditor& edit) {
  const int64_t axis = edit.input(2) != nullptr ? edit.content(edit.input(2)).item<int64_t>() : -2;
  edit.set("axis", axis < 0 ? axis + edit.rank(edit.input(0)) : axis);
  edit.keep_inputs(edit.input(1) != nullptr ? 2 : 1);
}

void raise_grid_sample(NodeEditor& edit) {
  if (const std::string mode = edit.text("mode", ""); mode.starts_with("bi")) edit.set("mode", mode.substr(2));
}

void lower_grid_sample(NodeEditor& edit) {
  require(edit.rank(edit.input(0)) == 4, "it takes images of two axes only");
  if (const std::string mode = edit.text("mode", ""); mode == "linear" || mode == "cubic")
    edit.set("mode", "bi" + mode);
}

void lower_per_axis(NodeEditor& edit) {
  require(edit.proves(eq(product(edit.shape(edit.input(1))), 1)), "it cannot have a scale for each channel");
  edit.drop("axis");
}

void lower_quantize_to_20(NodeEditor& edit) {
  drop_if("block_size", int64_t{0})(edit);
  const int64_t stated = edit.integer("output_dtype", 0);
  if (stated != 0 && edit.input(2) == nullptr)
    edit.set_input(2, edit.constant(Tensor(element_type_from_number(stated), edit.fixed_shape(edit.input(1)))));
  edit.drop("output_dtype");
}

/// Drops an attribute that names the type which the scale implies.
Rule drop_type_of_scale(const char* attribute) {
  return [=](NodeEditor& edit) {
    const int64_t stated = edit.integer(attribute, 0);
    if (stated == 0 || stated == static_cast<int64_t>(edit.type(edit.input(1)))) edit.drop(attribute);
  };
}

void cross_saturating_cast(NodeEditor& edit) {
  const auto to = edit.node.op_type() == "Cast" ? static_cast<ElementType>(edit.integer("to", 0))
                                                : edit.known(edit.input(1)).type.element_type;
  require(edit.integer("saturate", 1) == 0 || (to != ElementType::Float8E4M3FNUZ && to != ElementType::Float8E5M2FNUZ),
          "infinity saturates otherwise");
  edit.drop("round_mode");
}

/// From opset 24 on, a short mask is padded, and no longer broadcast.
void cross_attention(NodeEditor& edit) {
  if (edit.input(6) == nullptr) edit.keep_inputs(6);
  if (edit.input(3) != nullptr) require_whole_mask(edit);
}

void drop_open_windows(NodeEditor& edit) {
  require(edit.integer("left_window_size", -1) == -1 && edit.integer("right_window_size", -1) == -1,
          "it has no window");
  edit.drop("left_window_size");
  edit.drop("right_window_size");
}

void lower_bit_shift(NodeEditor& edit) {
  const int64_t bits = bit_width(edit.type(edit.input(0)));
  require(edit.known(edit.input(1)).content &&
              std::ranges::all_of(edit.integers(edit.input(1)), [&](int64_t by) { return 0 <= by && by < bits; }),
          "a shift by all bits or more has no defined result");
}

void lower_mod(NodeEditor& edit) {
  require(edit.integer("fmod", 0) != 0 || is_integer(edit.type(edit.input(0))), "floats need fmod");
}

void widen_indices(NodeEditor& edit) {
  edit.set_input(1, edit.cast(edit.input(1), edit.type(edit.input(1)), ElementType::Int64));
}

/// Opset 29 has other defaults for the coefficients.
constexpr float old_hamming_alpha = 25.0F / 46;
constexpr float old_hamming_beta = 21.0F / 46;

void raise_hamming_window(NodeEditor& edit) {
  const ElementType type = edit.type(edit.node.output(0));
  require(is_floating(type) && type != ElementType::Double, "its coefficients are rounded otherwise");
  edit.rounds_otherwise();
  edit.set("alpha", old_hamming_alpha);
  edit.set("beta", old_hamming_beta);
}

void lower_hamming_window(NodeEditor& edit) {
  require(edit.real("alpha", 0) == old_hamming_alpha && edit.real("beta", 0) == old_hamming_beta,
          "it has other coefficients");
  raise_hamming_window(edit);
  edit.drop("alpha");
  edit.drop("beta");
}

/// Opset 29 takes the variance from the centered values, and computes narrow floats in float.
void cross_mean_variance(NodeEditor& edit) {
  require(edit.real("epsilon", 1e-9F) == 1e-9F, "its epsilon is fixed");
  require(!edit.has("axes") || !edit.list("axes").empty(), "it has no axes");
  require(bit_width(edit.type(edit.input(0))) >= 32, "it computes in another type");
  edit.rounds_otherwise();
  edit.drop("epsilon");
}

void lower_linear_attention(NodeEditor& edit) {
  require(edit.integer("v_num_heads", 0) == 0, "its values have no heads of their own");
  edit.keep_outputs(2);
  edit.drop("v_num_heads");
}

void lower_gemm(NodeEditor& edit) { require(edit.rank(edit.input(0)) == 2, "it takes matrices only"); }

void raise_conv_transpose(NodeEditor& edit) {
  require(!edit.has("output_shape") && !edit.text("auto_pad", "").starts_with("SAME"), "odd padding changes sides");
}

void raise_one_hot(NodeEditor& edit) {
  const auto is_natural = [](int64_t index) { return index >= 0; };
  require(!is_signed(edit.type(edit.input(0))) ||
              (edit.known(edit.input(0)).content && std::ranges::all_of(edit.integers(edit.input(0)), is_natural)),
          "a negative index comes to count from the end");
}

/// Versions that only take more than the one before, or say the same in other words.
void add_compatible(Steps& steps) {
  const auto add = [&](int since, Names names) {
    for (const char* name : names) steps[{name, since}] = {nothing, nothing};
  };
  add(8, {"Max", "MaxPool", "Mean", "Min", "Sum"});
  add(9, {"Cast"});
  add(10, {"AveragePool", "MaxPool"});
  add(11, {"ArgMax", "ArgMin", "AveragePool", "Compress", "Concat", "Constant", "Conv", "DepthToSpace", "Flatten"});
  add(11, {"Gather", "Gemm", "Hardmax", "If", "LogSoftmax", "Loop", "LpPool", "MaxPool", "MaxUnpool", "Scan", "Slice"});
  add(11, {"NonMaxSuppression", "Softmax", "Split", "Squeeze", "TopK", "Unsqueeze"});
  add(12, {"MaxPool", "ReduceMax", "ReduceMin"});
  add(13, {"Abs", "ArgMax", "ArgMin", "Cast", "Ceil", "Clip", "DepthToSpace", "Floor", "Gather", "GatherElements"});
  add(13, {"GatherND", "Gemm", "LRN", "Loop", "MeanVarianceNormalization", "Mod", "NegativeLogLikelihoodLoss", "Pad"});
  add(13, {"Pow", "Slice", "SoftmaxCrossEntropyLoss"});
  add(14, {"Add", "Div", "Mul", "Sub"});
  add(15, {"BatchNormalization"});
  add(16, {"Loop"});
  add(18, {"OptionalGetElement"});
  add(19, {"DequantizeLinear"});
  add(20, {"ReduceMax", "ReduceMin"});
  add(21, {"Transpose"});
  // Runtimes drop a last window that starts in the padding in every opset, as this one says.
  add(22, {"AveragePool", "Dropout", "EyeLike", "LSTM", "MaxPool"});
  add(23, {"Squeeze", "Unsqueeze"});
  add(24, {"QuantizeLinear"});
  add(25, {"QuantizeLinear", "Transpose"});
  add(28, {"QuantizeLinear"});
  for (const char* name : {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
                           "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    add(11, {name});
    add(13, {name});
    steps[{name, std::string_view(name) == "ReduceSum" ? 13 : 18}] = {list_became_input("axes").up, lower_reduction};
  }
}

Steps all_steps() {
  Steps steps;
  add_compatible(steps);
  const auto add = [&](int since, Names names, const Rule& up, const Rule& down) {
    for (const char* name : names) steps[{name, since}] = {up, down};
  };
  const auto both = [](const Rule& first, const Rule& second) {
    return [=](NodeEditor& edit) {
      first(edit);
      second(edit);
    };
  };
  const int64_t zero = 0;
  const auto raise_slice = [](NodeEditor& edit) {
    for (size_t input = 1; const char* name : {"starts", "ends", "axes"}) list_to_input(edit, name, input++);
  };
  const auto raise_top_k = [](NodeEditor& edit) { edit.set_input(1, edit.constant(Integers{edit.integer("k", 0)})); };
  const auto raise_split = [](NodeEditor& edit) {
    if (edit.input(1) == nullptr) edit.set("num_outputs", static_cast<int64_t>(edit.node.outputs().size()));
  };
  const auto raise_roi_align = [](NodeEditor& edit) {
    edit.set("coordinate_transformation_mode", std::string("output_half_pixel"));
  };
  const auto lower_roi_align = [](NodeEditor& edit) {
    require(edit.text("coordinate_transformation_mode", "") == "output_half_pixel", "it cannot shift by half a pixel");
    edit.drop("coordinate_transformation_mode");
  };
  const auto needs_input = [](NodeEditor& edit) { require(edit.input(0) != nullptr, "it needs an input"); };

  // No model is lowered past opset 11.
  add(9, {"BatchNormalization"}, drop_if("spatial", int64_t{1}), {});
  add(10, {"Dropout"}, cross_dropout, {});
  add(10, {"Slice"}, raise_slice, {});
  add(10, {"TopK"}, both(raise_top_k, drop("k")), {});
  add(11, {"Clip"}, raise_clip, {});
  add(11, {"ConvTranspose"}, raise_conv_transpose, {});
  add(11, {"OneHot"}, raise_one_hot, {});
  add(11, {"Pad"}, raise_pad, {});
  add(11, {"Resize"}, raise_resize_to_11, {});

  add(12, {"ArgMax", "ArgMin"}, nothing, drop_if("select_last_index", zero));
  add(12, {"Constant"}, nothing, lower_constant);
  add(12, {"Dropout"}, cross_dropout, cross_dropout);
  add(12, {"GatherND"}, nothing, drop_if("batch_dims", zero));
  add(13, {"DequantizeLinear", "QuantizeLinear"}, nothing, lower_per_axis);
  add(13, {"Hardmax", "LogSoftmax", "Softmax"}, raise_softmax, lower_softmax);
  add(13, {"Resize"}, raise_resize_to_13, lower_resize_to_12);
  steps[{"Split", 13}] = list_became_input("split");
  steps[{"Squeeze", 13}] = list_became_input("axes");
  add(13, {"Unsqueeze"}, list_became_input("axes").up, lower_unsqueeze);
  add(14, {"BatchNormalization"}, cross_batch_norm, cross_batch_norm);
  add(14, {"GRU", "LSTM", "RNN"}, nothing, drop_if("layout", zero));
  add(14, {"Reshape"}, nothing, lower_reshape);
  add(15, {"Shape"}, nothing, lower_shape);
  add(16, {"RoiAlign"}, raise_roi_align, lower_roi_align);
  add(16, {"ScatterElements", "ScatterND"}, nothing, drop_if("reduction", std::string("none")));
  add(18, {"LpPool"}, nothing, both(drop_if("ceil_mode", zero), drop_unit_dilations));
  add(18, {"OptionalHasElement"}, nothing, needs_input);
  add(18, {"Pad"}, nothing, lower_pad_axes);
  add(18, {"Resize"}, nothing, lower_resize_to_17);
  add(18, {"ScatterElements", "ScatterND"}, nothing, refuse_text("reduction", {"max", "min"}));
  add(18, {"Split"}, raise_split, lower_split);
  add(19, {"AveragePool"}, nothing, lower_average_pool);
  add(19, {"Cast", "CastLike", "QuantizeLinear"}, nothing, drop("saturate"));
  add(19, {"Pad"}, nothing, refuse_text("mode", {"wrap"}));
  add(19, {"Resize"}, nothing, refuse_text("coordinate_transformation_mode", {"half_pixel_symmetric"}));
  add(20, {"DFT"}, raise_dft, lower_dft);
  add(20, {"GridSample"}, raise_grid_sample, lower_grid_sample);
  add(21, {"DequantizeLinear"}, nothing, drop_if("block_size", zero));
  add(21, {"QuantizeLinear"}, nothing, lower_quantize_to_20);
  add(23, {"DequantizeLinear"}, nothing, drop_type_of_scale("output_dtype"));
  add(23, {"QuantizeLinear"}, nothing, drop_type_of_scale("precision"));
  add(24, {"Attention"}, cross_attention, cross_attention);
  add(24, {"Cast", "CastLike"}, cross_saturating_cast, cross_saturating_cast);
  add(25, {"Attention"}, nothing, drop_open_windows);
  add(27, {"Range"}, nothing, drop("stash_type"));
  add(28, {"BitShift"}, nothing, lower_bit_shift);
  add(28, {"Mod"}, nothing, lower_mod);
  add(28, {"SpaceToDepth"}, nothing, drop_if("mode", std::string("DCR")));
  add(29, {"CausalConvWithState"}, nothing, drop_if("dilation", int64_t{1}));
  add(29, {"GatherND"}, nothing, widen_indices);
  add(29, {"Gemm"}, nothing, lower_gemm);
  add(29, {"HammingWindow"}, raise_hamming_window, lower_hamming_window);
  add(29, {"LinearAttention"}, nothing, lower_linear_attention);
  add(29, {"MeanVarianceNormalization"}, cross_mean_variance, cross_mean_variance);
  add(29, {"ScatterElements"}, nothing, refuse_text("reduction", {"mean"}));
  add(29, {"ScatterND"}, nothing, both(refuse_text("reduction", {"mean"}), widen_indices));
  return steps;
}

}  // namespace

const VersionStep* find_step(const std::string& op_type, int since) {
  static const Steps steps = all_steps();
  const auto found = steps.find({op_type, since});
  return found != steps.end() ? &found->second : nullptr;
}

}  // namespace onnxray::opsets
