#include "formulas.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "onnxray/opkit/choice.h"
#include "operators.h"

namespace onnxray::gpu {
namespace {

/// `{0}` and `{1}` stand for the operator's float attributes, in the order of its definition.
struct ListedFormula {
  std::string_view name;
  std::string_view real;  ///< for floats and bools
  std::string_view whole = {};
  std::string_view domain = {};
};

constexpr auto formulas = std::to_array<ListedFormula>({
    {"Abs", "fabs($0)", "magnitude($0)"},
    {"Acos", "acos($0)"},
    {"Acosh", "acosh($0)"},
    {"Add", "$0 + $1", "plus($0, $1)"},
    {"And", "$0 && $1"},
    {"Asin", "asin($0)"},
    {"Asinh", "asinh($0)"},
    {"Atan", "atan($0)"},
    {"Atanh", "atanh($0)"},
    {"BitwiseAnd", "", "$0 & $1"},
    {"BitwiseNot", "", "~$0"},
    {"BitwiseOr", "", "$0 | $1"},
    {"BitwiseXor", "", "$0 ^ $1"},
    {"Ceil", "ceil($0)", "$0"},
    {"Celu", "choose($0 < 0.0f, {0} * expm1($0 / {0}), $0)"},
    {"Cos", "cos($0)"},
    {"Cosh", "cosh($0)"},
    {"Div", "ratio($0, $1)", "quotient($0, $1)"},
    {"Elu", "choose($0 < 0.0f, {0} * expm1($0), $0)"},
    {"Equal", "$0 == $1", "is_equal($0, $1)"},
    {"Erf", "quick_erf($0)", "saturated(quick_erf(real($0)))"},
    {"Exp", "exp($0)"},
    {"Expm1", "expm1($0)"},
    {"Floor", "floor($0)", "$0"},
    {"Greater", "$0 > $1", "is_less($1, $0)"},
    {"GreaterOrEqual", "$0 >= $1", "!is_less($0, $1)"},
    {"HardSigmoid", "hard_sigmoid($0, {0}, {1})"},
    {"HardSwish", "$0 * hard_sigmoid($0, 1.0f / 6.0f, 0.5f)"},
    {"IsNaN", "is_nan($0)"},
    {"LeakyRelu", "choose($0 < 0.0f, {0} * $0, $0)"},
    {"Less", "$0 < $1", "is_less($0, $1)"},
    {"LessOrEqual", "$0 <= $1", "!is_less($1, $0)"},
    {"Log", "log($0)"},
    {"Log1p", "log1p($0)"},
    {"Mish", "$0 * tanh(softplus($0))"},
    {"Mul", "$0 * $1", "times($0, $1)"},
    {"Neg", "-$0", "minus(whole(0), $0)"},
    {"Not", "!$0"},
    {"Or", "$0 || $1"},
    {"PRelu", "choose($0 < 0.0f, $0 * $1, $0)", "choose_whole(is_less($0, whole(0)), times($0, $1), $0)"},
    {"Reciprocal", "ratio($V(1), $0)"},
    {"Relu", "at_least($0, 0.0f)", "choose_whole(is_less($0, whole(0)), whole(0), $0)"},
    {"Round", "rint($0)", "$0"},
    {"Selu", "{1} * choose($0 < 0.0f, {0} * expm1($0), $0)"},
    {"Shrink", "choose($0 < -{1}, $0 + {0}, choose($0 > {1}, $0 - {0}, $V(0)))",
     "saturated(choose(real($0) < -{1}, real($0) + {0}, choose(real($0) > {1}, real($0) - {0}, 0.0f)))"},
    {"Sigmoid", "sigmoid($0)"},
    {"Sign", "choose($0 > 0.0f, $V(1), choose($0 < 0.0f, $V(-1), $0))",
     "choose_whole(is_less(whole(0), $0), whole(1), choose_whole(is_less($0, whole(0)), whole(-1), whole(0)))"},
    {"Sin", "sin($0)"},
    {"Sinh", "sinh($0)"},
    {"Softplus", "softplus($0)"},
    {"Softsign", "ratio($0, 1.0f + fabs($0))"},
    {"Sqrt", "square_root($0)"},
    {"Sub", "$0 - $1", "minus($0, $1)"},
    {"SwiGLU", "$0 * sigmoid({0} * $0) * $1"},
    {"Swish", "$0 * sigmoid({0} * $0)"},
    {"Tan", "tan($0)"},
    {"Tanh", "tanh($0)"},
    {"ThresholdedRelu", "choose($0 > {0}, $0, $V(0))"},
    {"Xor", "$0 != $1"},
    {"BiasAdd", "$0 + $1 + $2", "", microsoft},
    {"BiasGelu", "gelu($0 + $1)", "", microsoft},
    {"Gelu", "gelu($0)", "", microsoft},
    {"QuickGelu", "$0 * sigmoid({0} * $0)", "", microsoft},
});

std::string cast_formula(const NodeContext& /*node*/, const FormulaInputs& inputs) {
  const ElementType from = inputs.types[0];
  const ElementType to = inputs.result;
  if (is_floating(from) == is_floating(to) && is_integer(from) == is_integer(to)) return "$0";
  if (from == ElementType::Bool)
    return is_floating(to) ? "choose($0, 1.0f, 0.0f)" : "choose_whole($0, whole(1), whole(0))";
  if (to == ElementType::Bool) return is_floating(from) ? "is_nan($0) || $0 != 0.0f" : "!is_equal($0, whole(0))";
  return is_floating(from) ? "truncated($0)" : "real($0)";
}

std::string where_formula(const NodeContext& /*node*/, const FormulaInputs& inputs) {
  if (inputs.result == ElementType::Bool) return "($0 && $1) || (!$0 && $2)";
  return is_floating(inputs.result) ? "choose($0, $1, $2)" : "choose_whole($0, $1, $2)";
}

std::string clip_formula(const NodeContext& node, const FormulaInputs& inputs) {
  constexpr int first_opset_with_inputs = 11;
  const auto limit = [&](size_t input, std::string_view attribute, double widest) {
    if (node.opset() < first_opset_with_inputs) return float_literal(node.attribute<float>(attribute));
    return node.has_input(input) ? fmt::format("${}", input) : float_literal(static_cast<float>(widest));
  };
  if (is_floating(inputs.result)) {
    return fmt::format("at_most(at_least($0, {}), {})", limit(1, "min", lowest_of(inputs.result)),
                       limit(2, "max", largest_of(inputs.result)));
  }
  const std::string raised = node.has_input(1) ? "larger($0, $1)" : "$0";
  return node.has_input(2) ? "smaller(" + raised + ", $2)" : raised;
}

std::string power_formula(const NodeContext& /*node*/, const FormulaInputs& inputs) {
  const bool has_real_exponent = is_floating(inputs.types[1]);
  if (!is_floating(inputs.result)) {
    if (!has_real_exponent) return "whole_power($0, $1)";
    return "choose_whole($1 == rint($1), whole_power($0, saturated($1)), saturated(pow(real($0), $1)))";
  }
  if (inputs.exponent == 2) return "$0 * $0";
  if (inputs.exponent == 3) return "$0 * $0 * $0";
  return has_real_exponent ? "pow($0, $1)" : "pow($0, real($1))";
}

std::string remainder_formula(const NodeContext& node, const FormulaInputs& inputs) {
  if (is_floating(inputs.result)) return node.flag("fmod") ? "fmod($0, $1)" : "floored_remainder($0, $1)";
  if (node.flag("fmod") || !is_signed(inputs.result)) return "whole_remainder($0, $1)";
  // The remainder has the dividend's sign, and is to have the divisor's.
  return "plus(whole_remainder($0, $1), choose_whole(is_less($0 ^ $1, whole(0)) && "
         "!is_equal(whole_remainder($0, $1), whole(0)), $1, whole(0)))";
}

std::string shift_formula(const NodeContext& node, const FormulaInputs& /*inputs*/) {
  return ops::choice_of(node, "direction", {"LEFT", "RIGHT"}) == 0 ? "shifted_left($0, $1)" : "shifted_right($0, $1)";
}

std::string gelu_formula(const NodeContext& node, const FormulaInputs& /*inputs*/) {
  return ops::choice_of(node, "approximate", {"none", "tanh"}) == 0 ? "gelu($0)" : "gelu_by_tanh($0)";
}

std::string geglu_formula(const NodeContext& node, const FormulaInputs& inputs) {
  return gelu_formula(node, inputs) + " * $1";
}

std::string fast_gelu_formula(const NodeContext& node, const FormulaInputs& /*inputs*/) {
  return node.has_input(1) ? "gelu_by_tanh($0 + $1)" : "gelu_by_tanh($0)";
}

std::string infinity_formula(const NodeContext& node, const FormulaInputs& /*inputs*/) {
  return fmt::format("is_inf($0) && (($0 < 0.0f && {}) || ($0 > 0.0f && {}))", node.flag("detect_negative"),
                     node.flag("detect_positive"));
}

/// Sum, Mean, Min and Max.
std::string fold_formula(const NodeContext& node, const FormulaInputs& inputs) {
  std::string text = joined_operands(node, inputs.types.size(), inputs.result);
  if (node.node().op_type() != "Mean") return text;
  return fmt::format(fmt::runtime(is_floating(inputs.result) ? "({}) / $V({})" : "divided({}, whole({}))"), text,
                     node.input_count());
}

struct ComposedFormula {
  std::string_view name;
  std::string (*compose)(const NodeContext&, const FormulaInputs&);
  std::string_view domain = {};
};

constexpr auto composed_formulas = std::to_array<ComposedFormula>({
    {"BitShift", shift_formula},
    {"Cast", cast_formula},
    {"CastLike", cast_formula},
    {"Clip", clip_formula},
    {"GeGLU", geglu_formula},
    {"Gelu", gelu_formula},
    {"IsInf", infinity_formula},
    {"Max", fold_formula},
    {"Mean", fold_formula},
    {"Min", fold_formula},
    {"Mod", remainder_formula},
    {"Pow", power_formula},
    {"Sum", fold_formula},
    {"Where", where_formula},
    {"FastGelu", fast_gelu_formula, microsoft},
});

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> operators_with_formulas() {
  std::vector<std::pair<std::string_view, std::string_view>> names;
  names.reserve(formulas.size() + composed_formulas.size());
  for (const ListedFormula& formula : formulas) names.emplace_back(formula.domain, formula.name);
  for (const ComposedFormula& formula : composed_formulas) names.emplace_back(formula.domain, formula.name);
  return names;
}

std::optional<std::string> formula_of(const NodeContext& node, const FormulaInputs& inputs) {
  const auto is_it = [&](const auto& entry) {
    return entry.name == node.node().op_type() && entry.domain == node.node().domain();
  };
  const auto composed = std::find_if(composed_formulas.begin(), composed_formulas.end(), is_it);
  if (composed != composed_formulas.end()) return composed->compose(node, inputs);
  const auto found = std::find_if(formulas.begin(), formulas.end(), is_it);
  if (found == formulas.end()) return {};
  const std::string_view text = is_integer(inputs.types.at(0)) ? found->whole : found->real;
  if (text.empty()) return {};
  const auto number = [&](size_t index) {
    const bool is_used = text.find(fmt::format("{{{}}}", index)) != std::string_view::npos;
    return is_used ? float_literal(node.attribute<float>(node.definition().attributes.at(index).name)) : "";
  };
  return fmt::format(fmt::runtime(text), number(0), number(1));
}

std::string formula_of(const ops::FusedActivation& activation) {
  const std::string_view text = [&]() -> std::string_view {
    using enum ops::FusedActivation::Kind;
    switch (activation.kind) {
      case None: return "$0";
      case Clip: return "at_most(at_least($0, {0}), {1})";
      case ScaledTanh: return "{0} * tanh({1} * $0)";
      case ParametricSoftplus: return "{0} * softplus({1} * $0)";
      case FastGelu: return "gelu_by_tanh($0)";
      default: return std::ranges::find(formulas, activation.definition().name, &ListedFormula::name)->real;
    }
  }();
  return fmt::format(fmt::runtime(text), float_literal(activation.alpha), float_literal(activation.beta));
}

std::string joined_operands(const NodeContext& node, size_t count, ElementType type) {
  const std::string& name = node.node().op_type();
  const bool is_real = is_floating(type);
  std::string_view join = is_real ? "{} + ${}" : "plus({}, ${})";
  if (name == "Min") join = is_real ? "min_or_nan({}, ${})" : "smaller({}, ${})";
  if (name == "Max") join = is_real ? "max_or_nan({}, ${})" : "larger({}, ${})";
  std::string text = "$0";
  for (size_t i = 1; i < count; ++i) text = fmt::format(fmt::runtime(join), text, i);
  return text;
}

}  // namespace onnxray::gpu
