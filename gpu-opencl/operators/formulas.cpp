#include "operators/formulas.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "onnxray/opkit/choice.h"

namespace onnxray::opencl {
namespace {

constexpr std::string_view runtime_domain = "com.microsoft";

/// `{0}` and `{1}` stand for the operator's float attributes, in the order of its definition.
struct ListedFormula {
  std::string_view name;
  std::string_view real;
  std::string_view whole = {};  ///< `=` for the same
  std::string_view domain = {};
};

constexpr auto formulas = std::to_array<ListedFormula>({
    {"Abs", "fabs($0)", "abs($0)"},
    {"Acos", "acos($0)"},
    {"Acosh", "acosh($0)"},
    {"Add", "$0 + $1", "="},
    {"And", "", "$0 && $1"},
    {"Asin", "asin($0)"},
    {"Asinh", "asinh($0)"},
    {"Atan", "atan($0)"},
    {"Atanh", "atanh($0)"},
    {"BitwiseAnd", "", "$0 & $1"},
    {"BitwiseNot", "", "~$0"},
    {"BitwiseOr", "", "$0 | $1"},
    {"BitwiseXor", "", "$0 ^ $1"},
    {"Ceil", "ceil($0)", "$0"},
    {"Celu", "$0 < 0.0f ? {0} * expm1($0 / {0}) : $0"},
    {"Cos", "cos($0)"},
    {"Cosh", "cosh($0)"},
    {"Div", "$0 / $1", "QUOTIENT($0, $1)"},
    {"Elu", "$0 < 0.0f ? {0} * expm1($0) : $0"},
    {"Equal", "$0 == $1", "="},
    {"Erf", "quick_erf($0)", "(long)quick_erf($0)"},
    {"Exp", "exp($0)"},
    {"Expm1", "expm1($0)"},
    {"Floor", "floor($0)", "$0"},
    {"Greater", "$0 > $1", "="},
    {"GreaterOrEqual", "$0 >= $1", "="},
    {"HardSigmoid", "hard_sigmoid($0, {0}, {1})"},
    {"HardSwish", "$0 * hard_sigmoid($0, 1.0f / 6, 0.5f)"},
    {"IsNaN", "$0 != $0"},
    {"LeakyRelu", "$0 < 0.0f ? {0} * $0 : $0"},
    {"Less", "$0 < $1", "="},
    {"LessOrEqual", "$0 <= $1", "="},
    {"Log", "log($0)"},
    {"Log1p", "log1p($0)"},
    {"Mish", "$0 * tanh(softplus($0))"},
    {"Mul", "$0 * $1", "(ulong)$0 * (ulong)$1"},
    {"Neg", "-$0", "="},
    {"Not", "", "!$0"},
    {"Or", "", "$0 || $1"},
    {"PRelu", "$0 < ($V)0 ? $0 * $1 : $0", "="},
    {"Reciprocal", "1.0f / $0"},
    {"Relu", "at_least($0, 0.0f)", "$0 < 0 ? 0 : $0"},
    {"Round", "rint($0)", "$0"},
    {"Selu", "{1} * ($0 < 0.0f ? {0} * expm1($0) : $0)"},
    {"Shrink", "$0 < -{1} ? $0 + {0} : $0 > {1} ? $0 - {0} : (V)0",
     "$0 < -{1} ? (long)($0 + {0}) : $0 > {1} ? (long)($0 - {0}) : 0"},
    {"Sigmoid", "sigmoid($0)"},
    {"Sign", "$0 > ($V)0 ? ($V)1 : $0 < ($V)0 ? ($V)-1 : $0", "="},
    {"Sin", "sin($0)"},
    {"Sinh", "sinh($0)"},
    {"Softplus", "softplus($0)"},
    {"Softsign", "$0 / (1.0f + fabs($0))"},
    {"Sqrt", "sqrt($0)"},
    {"Sub", "$0 - $1", "="},
    {"SwiGLU", "$0 * sigmoid({0} * $0) * $1"},
    {"Swish", "$0 * sigmoid({0} * $0)"},
    {"Tan", "tan($0)"},
    {"Tanh", "tanh($0)"},
    {"ThresholdedRelu", "$0 > {0} ? $0 : (V)0"},
    {"Where", "", "$0 ? $1 : $2"},
    {"Xor", "", "!$0 != !$1"},
    {"BiasAdd", "$0 + $1 + $2", "", runtime_domain},
    {"BiasGelu", "gelu($0 + $1)", "", runtime_domain},
    {"Gelu", "gelu($0)", "", runtime_domain},
    {"QuickGelu", "$0 * sigmoid({0} * $0)", "", runtime_domain},
});

std::string cast_formula(const NodeContext& /*node*/, const FormulaInputs& inputs) {
  if (inputs.result == ElementType::Bool) return "$0 != 0";
  return is_floating(inputs.types[0]) && !is_floating(inputs.result) ? "TRUNCATED($0)" : "$0";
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
  const std::string raised = node.has_input(1) ? "max($0, $1)" : "$0";
  return node.has_input(2) ? "min(" + raised + ", $2)" : raised;
}

std::string power_formula(const NodeContext& /*node*/, const FormulaInputs& inputs) {
  if (!is_floating(inputs.result)) {
    if (!is_floating(inputs.types[1])) return "whole_power($0, $1)";
    return "$1 == rint($1) ? whole_power($0, convert_long_sat($1)) : convert_long_sat(pow((float)$0, $1))";
  }
  if (inputs.exponent == 2) return "$0 * $0";
  return inputs.exponent == 3 ? "$0 * $0 * $0" : "pow($0, (V)$1)";
}

std::string remainder_formula(const NodeContext& node, const FormulaInputs& inputs) {
  if (is_floating(inputs.result)) return node.flag("fmod") ? "fmod($0, $1)" : "floored_remainder($0, $1)";
  return node.flag("fmod") ? "REMAINDER($0, $1)" : "FLOORED(REMAINDER($0, $1), $1)";
}

std::string shift_formula(const NodeContext& node, const FormulaInputs& inputs) {
  if (ops::choice_of(node, "direction", {"LEFT", "RIGHT"}) == 0) return "(ulong)$1 < 64 ? (ulong)$0 << $1 : 0";
  return is_signed(inputs.result) ? "(long)$0 >> ((ulong)$1 < 64 ? $1 : 63)" : "(ulong)$1 < 64 ? (ulong)$0 >> $1 : 0";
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
  return fmt::format("isinf($0) && ($0 < 0 ? {:d} : {:d})", node.flag("detect_negative"), node.flag("detect_positive"));
}

/// Sum, Mean, Min and Max.
std::string fold_formula(const NodeContext& node, const FormulaInputs& inputs) {
  const std::string& name = node.node().op_type();
  std::string function = name == "Min" ? "min" : "max";
  if (is_floating(inputs.result)) function += "_or_nan";
  std::string text = "$0";
  for (size_t i = 1; i < node.input_count(); ++i) {
    text = name == "Min" || name == "Max" ? fmt::format("{}({}, ${})", function, text, i)
                                          : fmt::format("{} + ${}", text, i);
  }
  return name == "Mean" ? fmt::format("({}) / ($V){}", text, node.input_count()) : text;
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
    {"FastGelu", fast_gelu_formula, runtime_domain},
});

}  // namespace

std::string float_literal(float number) { return fmt::format("as_float({:#x}u)", std::bit_cast<uint32_t>(number)); }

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
  const auto* composed = std::find_if(composed_formulas.begin(), composed_formulas.end(), is_it);
  if (composed != composed_formulas.end()) return composed->compose(node, inputs);
  const auto* found = std::find_if(formulas.begin(), formulas.end(), is_it);
  if (found == formulas.end()) return {};
  const std::string_view text = is_floating(inputs.types.at(0)) || found->whole == "=" ? found->real : found->whole;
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

std::string with_operands(std::string_view formula, const std::vector<std::string>& operands) {
  std::string text;
  for (size_t mark = formula.find('$'); mark != std::string_view::npos; mark = formula.find('$')) {
    text += formula.substr(0, mark);
    size_t index = 0;
    const auto [end, error] = std::from_chars(formula.data() + mark + 1, formula.data() + formula.size(), index);
    const bool is_type = error != std::errc();
    text += is_type ? "VALUE(Y)" : operands.at(index);
    formula.remove_prefix(is_type ? mark + 2 : end - formula.data());
  }
  return text += formula;
}

}  // namespace onnxray::opencl
