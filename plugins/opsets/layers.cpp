// Normalizations, products and other layers in terms of simpler operators.

#include <algorithm>

#include "rules.h"

namespace onnxray::opsets {
namespace {

struct Normalized {
  const Value* result;
  const Value* mean;  ///< null unless centered
  const Value* deviation;
};

Normalized normalize(NodeEditor& edit, const Value* x, ElementType type, const Integers& axes, float epsilon,
                     bool centers) {
  edit.rounds_otherwise();
  const Value* mean = centers ? edit.reduce("ReduceMean", x, axes) : nullptr;
  if (centers) x = edit.make("Sub", {x, mean});
  const Value* variance = edit.reduce("ReduceMean", edit.make("Pow", {x, edit.scalar(type, 2)}), axes);
  const Value* deviation = edit.make("Sqrt", {edit.make("Add", {variance, edit.scalar(type, epsilon)})});
  return {edit.make("Div", {x, deviation}), mean, deviation};
}

const Value* plus(NodeEditor& edit, const Value* x, const Value* term) {
  return term != nullptr ? edit.make("Add", {x, term}) : x;
}

const Value* affine(NodeEditor& edit, const Value* x, const Value* scale, const Value* bias) {
  return plus(edit, edit.make("Mul", {x, scale}), bias);
}

Integers axes_from(const NodeEditor& edit, int64_t axis) {
  if (axis < 0 && !edit.known(edit.input(0)).type.shape) return integers_from(axis, 0);
  return integers_from(axis < 0 ? axis + edit.rank(edit.input(0)) : axis, edit.rank(edit.input(0)));
}

void layer_normalization(NodeEditor& edit, bool centers) {
  const ElementType type = working_type(edit.type(edit.input(0)));
  require(edit.integer("stash_type", 1) != static_cast<int64_t>(ElementType::Double) || type == ElementType::Double,
          "it computes in double");
  const auto [result, mean, deviation] = normalize(
      edit, widened(edit, 0), type, axes_from(edit, edit.integer("axis", -1)), edit.real("epsilon", 1e-5F), centers);
  Values results = {narrowed(edit, affine(edit, result, widened(edit, 1), widened(edit, 2)))};
  if (centers) results.push_back(narrowed(edit, mean, 1));
  results.push_back(narrowed(edit, edit.make("Reciprocal", {deviation}), results.size()));
  edit.replace(results);
}

void skip_layer_normalization(NodeEditor& edit, bool centers) {
  const Shape shape = edit.shape(edit.input(0));
  const Shape skip = edit.shape(edit.input(1));
  require(skip.size() == 2 ||
              (skip.size() == 3 && shape.size() == 3 && edit.proves(eq(skip[0], shape[0]) || eq(skip[0], 1))),
          "it may repeat its skip along the batch");
  const Value* sum = plus(edit, plus(edit, widened(edit, 0), widened(edit, 1)), widened(edit, centers ? 4 : 3));
  const Value* result = normalize(edit, sum, working_type(edit.type(edit.input(0))), axes_from(edit, -1),
                                  edit.real("epsilon", 1e-12F), centers)
                            .result;
  result = affine(edit, result, widened(edit, 2), centers ? widened(edit, 3) : nullptr);
  edit.replace({narrowed(edit, result), nullptr, nullptr, narrowed(edit, sum, 3)});
}

void embed_layer_normalization(NodeEditor& edit) {
  enum : size_t { ids, segment_ids, words, positions, segments, gamma, beta, mask, position_ids };
  const ElementType stored = edit.type(edit.input(words));
  const ElementType type = working_type(stored);
  const auto rows = [&](size_t table, const Value* indices) {
    return edit.cast(edit.make("Gather", {edit.input(table), indices}), stored, type);
  };
  require((edit.input(segments) == nullptr) == (edit.input(segment_ids) == nullptr),
          "it has segments but no ids for them");
  const Value* places = edit.input(position_ids);
  if (places == nullptr) places = edit.positions(edit.size(edit.input(ids), 1));
  const Value* sum = plus(edit, rows(words, edit.input(ids)), rows(positions, places));
  if (edit.input(segments) != nullptr) sum = plus(edit, sum, rows(segments, edit.input(segment_ids)));
  const Value* result = affine(edit, normalize(edit, sum, type, {2}, edit.real("epsilon", 1e-12F), true).result,
                               edit.cast(edit.input(gamma), stored, type), edit.cast(edit.input(beta), stored, type));
  const Value* lengths = nullptr;
  if (edit.input(mask) != nullptr) {
    const Value* is_one = edit.make("Equal", {edit.input(mask), edit.scalar(ElementType::Int32, 1)});
    lengths = edit.reduce("ReduceSum", edit.cast(is_one, ElementType::Bool, ElementType::Int32), {1}, false);
  }
  edit.replace({edit.cast(result, type, stored), lengths, edit.cast(sum, type, stored)});
}

/// An input with an element for each channel, shaped to broadcast over `trailing` further axes.
const Value* per_channel(NodeEditor& edit, size_t index, int64_t trailing) {
  return edit.unsqueeze(widened(edit, index), integers_from(1, trailing + 1));
}

void instance_normalization(NodeEditor& edit) {
  const Integers axes = axes_from(edit, 2);
  const ElementType type = working_type(edit.type(edit.input(0)));
  const Value* result = normalize(edit, widened(edit, 0), type, axes, edit.real("epsilon", 1e-5F), true).result;
  const int64_t trailing = std::ssize(axes);
  edit.replace({narrowed(edit, affine(edit, result, per_channel(edit, 1, trailing), per_channel(edit, 2, trailing)))});
}

void batch_normalization(NodeEditor& edit) {
  require(edit.integer("training_mode", 0) == 0 && edit.node.outputs().size() == 1, "it is in training mode");
  edit.rounds_otherwise();
  const int64_t trailing = std::max<int64_t>(edit.rank(edit.input(0)) - 2, 0);
  const Value* epsilon = edit.scalar(working_type(edit.type(edit.input(0))), edit.real("epsilon", 1e-5F));
  const Value* deviation = edit.make("Sqrt", {edit.make("Add", {per_channel(edit, 4, trailing), epsilon})});
  const Value* scale = edit.make("Div", {per_channel(edit, 1, trailing), deviation});
  const Value* centered = edit.make("Sub", {widened(edit, 0), per_channel(edit, 3, trailing)});
  edit.replace({narrowed(edit, affine(edit, centered, scale, per_channel(edit, 2, trailing)))});
}

void group_normalization(NodeEditor& edit) {
  const int64_t groups = edit.integer("num_groups", 0);
  const int64_t channels = edit.fixed_size(edit.input(0), 1);
  require(groups > 0 && channels > 0, "it has no groups or no channels");
  const int64_t rank = edit.rank(edit.input(0));
  // With an axis of 1 behind the channels, the Reshapes copy all other sizes, which may be 0.
  Integers grouped(rank + 1, 0);
  grouped[1] = groups;
  grouped[2] = channels / groups;
  const Value* x = edit.reshape(edit.unsqueeze(widened(edit, 0), {2}), grouped);
  const ElementType type = working_type(edit.type(edit.input(0)));
  x = normalize(edit, x, type, integers_from(2, rank + 1), edit.real("epsilon", 1e-5F), true).result;
  Integers parameters(rank, 1);
  parameters[0] = groups;
  parameters[1] = -1;  // before opset 21, there is one for each group
  x = affine(edit, x, edit.reshape(widened(edit, 1), parameters), edit.reshape(widened(edit, 2), parameters));
  grouped[1] = channels;
  grouped[2] = 1;
  edit.replace({narrowed(edit, edit.squeeze(edit.reshape(x, grouped), {2}))});
}

void softmax(NodeEditor& edit, bool takes_log) {
  edit.rounds_otherwise();
  const Integers axes = edit.node.opset() >= 13 ? Integers{edit.axis(-1)} : axes_from(edit, edit.axis(1));
  edit.replace({narrowed(edit, softmax_over(edit, axes, takes_log))});
}

/// An input with its last two axes exchanged, if the attribute asks for that.
const Value* factor(NodeEditor& edit, size_t index, const char* attribute) {
  const Value* input = edit.input(index);
  if (edit.integer(attribute, 0) == 0 || edit.rank(input) < 2) return input;
  Integers order = integers_from(0, edit.rank(input));
  std::iter_swap(order.rbegin(), order.rbegin() + 1);
  return edit.transpose(input, order);
}

const Value* scaled_product(NodeEditor& edit) {
  require(edit.integer("transBatchA", 0) == 0 && edit.integer("transBatchB", 0) == 0, "it transposes its batch axes");
  const auto scaled = [&](const Value* x, const char* attribute) {
    const float by = edit.real(attribute, 1);
    require(by == 1 || bit_width(edit.type(edit.input(0))) >= 32, "the product may overflow before it is scaled");
    require(by == 1 || is_floating(edit.type(edit.input(0))), "it scales integers");
    return by == 1 ? x : edit.make("Mul", {x, edit.number(by)});
  };
  if (is_floating(edit.type(edit.input(0)))) edit.rounds_otherwise();
  const Value* result = scaled(edit.make("MatMul", {factor(edit, 0, "transA"), factor(edit, 1, "transB")}), "alpha");
  return edit.input(2) != nullptr && edit.real("beta", 1) != 0 ? plus(edit, result, scaled(edit.input(2), "beta"))
                                                               : result;
}

/// Applies the activation of a FusedConv or FusedGemm.
const Value* activated(NodeEditor& edit, const Value* x, const std::vector<float>& parameters) {
  const std::string name = edit.text("activation", "");
  const size_t count = parameters.size();
  if (name.empty()) return x;
  if (name == "Relu" || name == "Sigmoid" || name == "Tanh") return edit.make(name.c_str(), {x});
  if (name == "LeakyRelu" && count >= 1) return edit.make("LeakyRelu", {x}, {{"alpha", parameters[0]}});
  if (name == "HardSigmoid" && count >= 2)
    return edit.make("HardSigmoid", {x}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  require(name == "Clip" && count == 2, "there is no rule for its activation " + in_quotes(name));
  return edit.make("Clip", {x, edit.number(parameters[0]), edit.number(parameters[1])});
}

void fused_conv(NodeEditor& edit) {
  edit.rounds_otherwise();
  std::vector<Attribute> attributes(edit.node.attributes().begin(), edit.node.attributes().end());
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name.starts_with("activation"); });
  Values inputs = {edit.input(0), edit.input(1)};
  if (edit.input(2) != nullptr) inputs.push_back(edit.input(2));
  const Value* sum = plus(edit, edit.make("Conv", inputs, std::move(attributes)), edit.input(3));
  edit.replace({activated(edit, sum, rewrites::attribute_or(edit.node, "activation_params", std::vector<float>()))});
}

void fused_gemm(NodeEditor& edit) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (!edit.has(name)) break;
    parameters.push_back(edit.real(name, 0));
  }
  edit.replace({activated(edit, scaled_product(edit), parameters)});
}

}  // namespace

const Value* widened(NodeEditor& edit, size_t index) {
  const Value* input = edit.input(index);
  return input != nullptr ? edit.cast(input, edit.type(input), working_type(edit.type(edit.input(0)))) : nullptr;
}

const Value* narrowed(NodeEditor& edit, const Value* result, size_t output) {
  if (!edit.gives(output)) return nullptr;
  return edit.cast(result, working_type(edit.type(edit.input(0))), edit.type(edit.node.output(output)));
}

const Value* softmax_over(NodeEditor& edit, const Integers& axes, bool takes_log) {
  const Value* x = widened(edit, 0);
  x = edit.make("Sub", {x, edit.reduce("ReduceMax", x, axes)});
  const Value* powers = edit.make("Exp", {x});
  const Value* sum = edit.reduce("ReduceSum", powers, axes);
  return takes_log ? edit.make("Sub", {x, edit.make("Log", {sum})}) : edit.make("Div", {powers, sum});
}

void add_layers(Decompositions& rules) {
  rules["LayerNormalization"] = [](NodeEditor& edit) { layer_normalization(edit, true); };
  rules["RMSNormalization"] = [](NodeEditor& edit) { layer_normalization(edit, false); };
  rules["SimplifiedLayerNormalization"] = rules["RMSNormalization"];
  rules["com.microsoft.SkipLayerNormalization"] = [](NodeEditor& edit) { skip_layer_normalization(edit, true); };
  rules["com.microsoft.SkipSimplifiedLayerNormalization"] = [](NodeEditor& edit) {
    skip_layer_normalization(edit, false);
  };
  rules["com.microsoft.EmbedLayerNormalization"] = embed_layer_normalization;
  rules["InstanceNormalization"] = instance_normalization;
  rules["BatchNormalization"] = batch_normalization;
  rules["GroupNormalization"] = group_normalization;
  rules["Softmax"] = [](NodeEditor& edit) { softmax(edit, false); };
  rules["LogSoftmax"] = [](NodeEditor& edit) { softmax(edit, true); };
  rules["GlobalAveragePool"] = [](NodeEditor& edit) {
    edit.rounds_otherwise();
    edit.replace({narrowed(edit, edit.reduce("ReduceMean", widened(edit, 0), axes_from(edit, 2)))});
  };
  rules["MaxPool"] = [](NodeEditor& edit) {
    const ElementType type = edit.type(edit.input(0));
    require(is_integer(type), "");
    edit.replace(
        {edit.cast(edit.make_like({edit.cast(edit.input(0), type, ElementType::Float)}), ElementType::Float, type)});
  };
  rules["GlobalMaxPool"] = [](NodeEditor& edit) {
    edit.replace({edit.reduce("ReduceMax", edit.input(0), axes_from(edit, 2))});
  };
  rules["Gemm"] = rules["com.microsoft.FusedMatMul"] = [](NodeEditor& edit) { edit.replace({scaled_product(edit)}); };
  rules["com.microsoft.FusedGemm"] = fused_gemm;
  rules["com.microsoft.FusedConv"] = fused_conv;
}

}  // namespace onnxray::opsets
