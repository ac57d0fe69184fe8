// Operators that compute each element from those at the same place.

#include "onnxray/opkit/ranges.h"
#include "reads/rules.h"

namespace onnxray::ops::reads {
namespace {

/// Before this opset, only the second operand broadcast, and by an attribute.
constexpr OpsetRange broadcasting = {7};

Reads::Value broadcast_inputs(Positions inputs) {
  return [inputs](ReadContext& node) {
    for (size_t input = 0; input < node.input_count(); ++input) {
      if (inputs.contains(input) && node.has_input(input))
        node.reads(0, input, node.broadcast_axes(node.input_shape(input), node.output_shape()));
    }
  };
}

/// Folds all inputs by an operation on ranges and its twin on formulas.
template <class OnRanges, class OnFormulas> Elements::Value folding(OnRanges on_ranges, OnFormulas on_formulas) {
  return [=](ElementContext& node) {
    Element all = node.input(0);
    for (size_t input = 1; input < node.input_count(); ++input) {
      const Element next = node.input(input);
      all = {on_ranges(all.range, next.range), on_formulas(all.formula, next.formula)};
    }
    return all;
  };
}

/// Whether `a < b`, or with `or_equal`, `a <= b`.
Truth is_below(ElementContext& node, const Element& a, const Element& b, bool or_equal) {
  if (!a.formula.is_unknown() && !b.formula.is_unknown())
    return node.decide(or_equal ? le(a.formula, b.formula) : lt(a.formula, b.formula));
  if (or_equal ? a.range.high <= b.range.low : a.range.high < b.range.low) return Truth::Yes;
  return (or_equal ? a.range.low > b.range.high : a.range.low >= b.range.high) ? Truth::No : Truth::Unknown;
}

Truth is_equal(ElementContext& node, const Element& a, const Element& b) {
  if (!a.formula.is_unknown() && !b.formula.is_unknown()) return node.decide(eq(a.formula, b.formula));
  if (a.range.high < b.range.low || b.range.high < a.range.low) return Truth::No;
  return a.is(b.range.low) && b.is(a.range.low) ? Truth::Yes : Truth::Unknown;
}

Elements::Value comparing(size_t lesser, bool or_equal) {
  return [=](ElementContext& node) {
    const Element a = node.input(lesser);
    return Element::truth(is_below(node, a, node.input(1 - lesser), or_equal));
  };
}

Element cast_element(ElementContext& node) {
  Element x = node.input(0);
  if (node.output_type() != ElementType::Bool) return x;
  const Truth is_zero = is_equal(node, x, {{0, 0}, 0});
  return is_zero == Truth::Unknown ? Element{} : Element::integer(is_zero == Truth::Yes ? 0 : 1);
}

Element chosen_element(ElementContext& node) {
  const Element condition = node.input(0);
  if (condition.is(0) || condition.is(1)) return node.input(condition.is(1) ? 1 : 2);
  const Element if_true = node.input(1);
  return Element::either(if_true, node.input(2));
}

void register_elements(Registry& registry) {
  const auto tell = [&](std::initializer_list<std::string_view> names, const Elements::Value& rule) {
    attach_each<Elements>(registry, "", names, rule, broadcasting);
  };
  const auto no_formula = [](const Dim&, const Dim&) { return Dim::unknown(); };
  tell({"Add", "Sum"}, folding([](auto a, auto b) { return a + b; }, std::plus<Dim>()));
  tell({"Sub"}, folding([](auto a, auto b) { return a - b; }, std::minus<Dim>()));
  tell({"Mul"}, folding([](auto a, auto b) { return a * b; }, std::multiplies<Dim>()));
  tell({"Div"}, folding([](auto a, auto b) { return a / b; }, no_formula));
  tell({"Min", "And"}, folding(lesser_of, [](const Dim& a, const Dim& b) { return min(a, b); }));
  tell({"Max", "Or"}, folding(greater_of, [](const Dim& a, const Dim& b) { return max(a, b); }));
  tell({"Less"}, comparing(0, false));
  tell({"LessOrEqual"}, comparing(0, true));
  tell({"Greater"}, comparing(1, false));
  tell({"GreaterOrEqual"}, comparing(1, true));
  tell({"Equal"}, [](ElementContext& node) {
    const Element a = node.input(0);
    return Element::truth(is_equal(node, a, node.input(1)));
  });
  tell({"Not"}, [](ElementContext& node) { return Element::integer(1 - node.input(0).formula); });
  tell({"Neg"}, [](ElementContext& node) {
    const Element x = node.input(0);
    return Element{-x.range, -x.formula};
  });
  tell({"Tanh"}, [](ElementContext&) { return Element{{-1, 1}}; });
  tell({"Cast", "CastLike"}, cast_element);
  tell({"Where"}, chosen_element);
  tell({"Expand"}, [](ElementContext& node) { return node.input(0); });
}

}  // namespace

void register_elementwise(Registry& registry) {
  const Reads::Value first = broadcast_inputs({0});
  const auto in_first = [&](std::initializer_list<std::string_view> names) {
    attach_each<Reads>(registry, "", names, first);
  };
  in_first({"Abs", "Acos", "Acosh", "Affine", "Asin", "Asinh", "Atan", "Atanh", "BitwiseNot", "Cast", "CastLike"});
  in_first(
      {"Ceil", "Celu", "Clip", "Cos", "Cosh", "DequantizeLinear", "Elu", "Erf", "Exp", "Expand", "Expm1", "Floor"});
  in_first({"Gelu", "HardSigmoid", "HardSwish", "ImageScaler", "IsInf", "IsNaN", "LeakyRelu", "Log", "Log1p", "Mish"});
  in_first({"MemcpyFromHost", "MemcpyToHost", "Neg", "Not", "ParametricSoftplus", "QuantizeLinear", "Reciprocal"});
  in_first({"RegexFullMatch", "Relu", "Round", "Scale", "ScaledTanh", "Selu", "Shrink", "Sigmoid", "Sign", "Sin"});
  in_first({"Sinh", "Softplus", "Softsign", "Sqrt", "Swish", "Tan", "Tanh", "ThresholdedRelu", "Trilu"});
  attach_each<Reads>(registry, microsoft,
                     {"BiasGelu", "DequantizeLinear", "FastGelu", "Gelu", "QLinearLeakyRelu", "QLinearSigmoid",
                      "QuantizeLinear", "QuickGelu", "Trilu"},
                     first);
  attach_each<Reads>(registry, "ai.onnx.ml", {"Binarizer", "CategoryMapper", "Imputer", "LabelEncoder", "Scaler"},
                     first);

  const auto in_all = [&](std::initializer_list<std::string_view> names) {
    attach_each<Reads>(registry, "", names, &ReadContext::reads_elementwise, broadcasting);
  };
  in_all({"Add", "And", "BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Div", "Equal", "Greater"});
  in_all({"GreaterOrEqual", "Less", "LessOrEqual", "Max", "Mean", "Min", "Mod", "Mul", "Or", "PRelu", "Pow"});
  in_all({"StringConcat", "Sub", "Sum", "Where", "Xor"});
  attach_each<Reads>(registry, microsoft, {"QLinearAdd", "QLinearMul"}, broadcast_inputs({0, 3}));
  // Its scale comes from the extremes of the whole tensor.
  attach_each<Reads>(registry, "", {"DynamicQuantizeLinear"}, [](ReadContext&) {});
  attach_each<Reads>(registry, microsoft, {"DynamicQuantizeMatMul", "DynamicQuantizeLSTM"}, [](ReadContext&) {});
  register_elements(registry);
}

}  // namespace onnxray::ops::reads
