// Spelled-out Gelu: x/2 * (1 + erf(x/√2)), or x/2 * (1 + tanh(√(2/π) * (x + 0.044715 x³))).
// Exporters group the factors in many ways, so the parts are compared as polynomials in x.

#include <array>
#include <cmath>
#include <numbers>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

constexpr int deepest_expression = 6;

/// The coefficients of 1, x, x² and x³.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiplied(const std::optional<Cubic>& a, const std::optional<Cubic>& b) {
  if (!a || !b) return std::nullopt;
  Cubic result = {};
  for (size_t i = 0; i < a->size(); ++i) {
    for (size_t j = 0; j < b->size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (term != 0 && i + j >= result.size()) return std::nullopt;
      if (term != 0) result[i + j] += term;
    }
  }
  return result;
}

std::optional<Cubic> as_cubic(const RewriteContext& context, const Value* value, const Value* x, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<double> number = constant_scalar(context, value, x)) return Cubic{*number};
  const Node* node = value->producer();
  const auto is = [&](std::string_view op_type) { return is_op(context, node, {"", op_type}); };
  if (depth == deepest_expression || !(is("Mul") || is("Add") || is("Div") || is("Pow"))) return std::nullopt;
  std::optional<Cubic> a = as_cubic(context, node->input(0), x, depth + 1);
  const std::optional<Cubic> b = a ? as_cubic(context, node->input(1), x, depth + 1) : std::nullopt;
  if (!b) return std::nullopt;
  if (is("Mul")) return multiplied(a, b);
  if (is("Add")) {
    for (size_t i = 0; i < a->size(); ++i) (*a)[i] += (*b)[i];
    return a;
  }
  const double number = (*b)[0];
  if (b != Cubic{number} || number == 0) return std::nullopt;
  if (is("Div")) return multiplied(a, Cubic{1 / number});
  return number == 2 ? multiplied(a, a) : number == 3 ? multiplied(a, multiplied(a, a)) : std::nullopt;
}

bool is_close(const std::optional<Cubic>& found, const Cubic& wanted, ElementType type) {
  // The constants were rounded to the type, or to the six digits that papers print.
  const double tolerance = type == ElementType::Float ? 1e-5 : 1e-3;
  for (size_t i = 0; found && i < wanted.size(); ++i) {
    if (!(std::abs((*found)[i] - wanted[i]) <= tolerance * wanted[i])) return false;
  }
  return found.has_value();
}

/// The values that may be x, given the factors that multiply to x/2.
std::vector<const Value*> candidates_for_x(const RewriteContext& context, const std::vector<const Value*>& factors) {
  std::vector<const Value*> candidates = factors;
  for (const Value* factor : factors) {
    if (is_op(context, factor->producer(), "Mul") || is_op(context, factor->producer(), "Div")) {
      candidates.insert(candidates.end(), factor->producer()->inputs().begin(), factor->producer()->inputs().end());
    }
  }
  return candidates;
}

/// Finds the x of which the factors make x/2, and the curve's argument is the right polynomial.
bool give_x(Match& match, bool is_exact) {
  const RewriteContext& context = match.context();
  const double slope = is_exact ? 1 / std::numbers::sqrt2 : std::sqrt(2 / std::numbers::pi);
  const Cubic argument = {0, slope, 0, is_exact ? 0 : 0.044715 * slope};
  std::vector<const Value*> factors = {match["f"]};
  if (match["g"] != nullptr) factors.push_back(match["g"]);
  for (const Value* x : candidates_for_x(context, factors)) {
    std::optional<Cubic> half = Cubic{1};
    for (const Value* factor : factors) half = multiplied(half, as_cubic(context, factor, x));
    if (half == Cubic{0, 0.5} && is_close(as_cubic(context, match["a"], x), argument, element_type_of(context, x))) {
      match.give("x", x);
      return true;
    }
  }
  return match.refuse("the factors and the curve's argument are not Gelu's");
}

}  // namespace

void fuse_gelu(RewriteContext& context) {
  const RoundingGuard rounding(context, guarded_by_option(context));
  const auto fuse = [&](const std::string& curve, std::string replacement, const std::string& of_runtime) {
    if (context.option<bool>("runtime_operators")) replacement += " | " + of_runtime;
    Pattern("p = Add(" + curve + "(a), 1); Mul(Mul(p, f), g) | Mul(p, f)", replacement)
        .where("type(p) == 'float' or type(p) == 'float16'")
        .where([&](Match& match) { return give_x(match, curve == "Erf"); })
        .apply(context, rounding);
  };
  fuse("Erf", "Gelu<approximate='none'>($x)", "com.microsoft.Gelu($x)");
  fuse("Tanh", "Gelu<approximate='tanh'>($x)", "com.microsoft.FastGelu($x)");
}

}  // namespace onnxray::rewrites
