// The words of formulas, apart from the operators that use them.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "onnxray/gpu/formulas.h"

namespace onnxray::gpu {
namespace {

/// Its operands are its parameters and then the results of its steps, of which the last is its own.
struct FormulaFunction {
  std::string name;
  size_t parameters;
  std::vector<std::string_view> steps;
};

/// Each calls only those before it.
std::vector<FormulaFunction> functions_of_reals() {
  return {
      // NaN stays NaN in these four.
      {"at_least", 2, {"choose($0 < $1, $1, $0)"}},
      {"at_most", 2, {"choose($0 > $1, $1, $0)"}},
      {"max_or_nan", 2, {"choose($1 > $0 || is_nan($1), $1, $0)"}},
      {"min_or_nan", 2, {"choose($1 < $0 || is_nan($1), $1, $0)"}},
      // x * P(x^2) / Q(x^2), a fit whose error is below 5e-7. WGSL has no erf, and OpenCL's is often not vectorized.
      {"quick_erf",
       1,
       {"at_most(at_least($0, -4.0f), 4.0f)", "$1 * $1",
        "5.310144648e-02f + $2 * (3.883247031e-03f + $2 * (2.845632553e-04f + $2 * 1.986793677e-06f))",
        "1.153490841e-01f + $2 * (1.520705875e-02f + $2 * (1.185546746e-03f + $2 * 3.742015178e-05f))",
        "1.128379107e+00f + $2 * (1.935428679e-01f + $2 * $3)", "1.0f + $2 * (5.048554540e-01f + $2 * $4)",
        "choose($2 == 16.0f, $1 * 0.25f, at_most(at_least($1 * $5 / $6, -1.0f), 1.0f))"}},
      {"sigmoid", 1, {"exp(-fabs($0))", "choose($0 < 0.0f, $1, $V(1)) / (1.0f + $1)"}},
      {"hard_sigmoid", 3, {"at_most(at_least($1 * $0 + $2, 0.0f), 1.0f)"}},
      {"softplus", 1, {"at_least($0, 0.0f) + log1p(exp(-fabs($0)))"}},
      {"gelu", 1, {"0.5f * $0 * (1.0f + quick_erf($0 * 0.70710678f))"}},
      {"gelu_by_tanh", 1, {"$0 * sigmoid(1.5957691216f * $0 * (1.0f + 0.044715f * $0 * $0))"}},
      {"floored_remainder",
       2,
       {"fmod($0, $1)", "choose($2 == 0.0f, copysign($2, $1), choose(($2 < 0.0f) != ($1 < 0.0f), $2 + $1, $2))"}},
  };
}

}  // namespace

std::string formula_functions(const FunctionSyntax& syntax) {
  std::string text;
  for (const FormulaFunction& function : functions_of_reals()) {
    std::vector<std::string> names;
    std::string parameters;
    while (names.size() < function.parameters) {
      names.push_back(fmt::format("t{}", names.size()));
      parameters += (parameters.empty() ? "" : ", ") + with_operands(syntax.parameter, {names.back()});
    }
    text += with_operands(syntax.head, {function.name, parameters}) + " { ";
    for (const std::string_view step : function.steps) {
      const std::string value = with_operands(step, names, syntax.real);
      text += with_operands(syntax.constant, {names.emplace_back(fmt::format("t{}", names.size())), value});
    }
    text += " return " + names.back() + "; } ";
  }
  return text;
}

std::string float_literal(float number) { return fmt::format("as_float({:#x}u)", std::bit_cast<uint32_t>(number)); }

std::string with_operands(std::string_view formula, const std::vector<std::string>& operands, std::string_view real) {
  std::string text;
  for (size_t mark = formula.find('$'); mark != std::string_view::npos; mark = formula.find('$')) {
    text += formula.substr(0, mark);
    size_t index = 0;
    const auto [end, error] = std::from_chars(formula.data() + mark + 1, formula.data() + formula.size(), index);
    const bool is_type = error != std::errc();
    text += is_type ? real : operands.at(index);
    formula.remove_prefix(is_type ? mark + 2 : end - formula.data());
  }
  return text += formula;
}

bool divides_integers(const std::vector<std::string>& formulas) {
  return std::ranges::any_of(formulas, [](const std::string& formula) {
    return formula.find("quotient(") != std::string::npos || formula.find("whole_remainder(") != std::string::npos;
  });
}

bool reads_operand(const std::vector<std::string>& formulas, size_t operand) {
  const std::string name = '$' + std::to_string(operand);
  for (const std::string& formula : formulas) {
    for (size_t at = formula.find(name); at != std::string::npos; at = formula.find(name, at + 1)) {
      const char next = formula[at + name.size()];
      if (next < '0' || next > '9') return true;
    }
  }
  return false;
}

}  // namespace onnxray::gpu
