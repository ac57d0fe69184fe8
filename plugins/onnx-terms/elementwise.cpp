// Operators that work on each element apart.

#include <cmath>
#include <numbers>

#include "onnx-terms/rules.h"

namespace onnxray::term_rules {
namespace {

void each_element(TermContext& node) {
  node.set_output(0, node.elementwise(node.signature(), node.inputs(), node.output_type(0)));
}

/// The order of more than two operands may change how they are rounded.
void each_element_in_any_order(TermContext& node) {
  node.set_output(
      0, node.elementwise(node.signature(), node.inputs(), node.output_type(0), {.commutes = node.input_count() == 2}));
}

/// Of 0 and -0, runtimes take one by its position.
void extreme(TermContext& node) {
  if (is_floating(node.output_type(0))) return each_element(node);
  each_element_in_any_order(node);
}

void remainder(TermContext& node) {
  const ElementType type = node.output_type(0);
  node.set_output(0, node.elementwise(node.signature(), node.inputs(), type, {.may_fail = is_integer(type)}));
}

/// If each element of input `side` is `neutral`, makes the output the other input.
bool drops_neutral(TermContext& node, size_t side, double neutral) {
  if (node.number(node.input(side)) != neutral) return false;
  node.set_output(0, node.expanded(node.input(1 - side), node.shape(node.input(side))));
  return true;
}

bool drops_either_neutral(TermContext& node, double neutral) {
  return drops_neutral(node, 1, neutral) || drops_neutral(node, 0, neutral);
}

// A float is changed by adding 0, as -0 becomes 0.
void add(TermContext& node) {
  if (is_integer(node.output_type(0)) && drops_either_neutral(node, 0)) return;
  node.set_output(0, node.sum(node.input(0), node.input(1)));
}

void subtract(TermContext& node) {
  if (is_integer(node.output_type(0)) && drops_neutral(node, 1, 0)) return;
  node.set_output(0, node.difference(node.input(0), node.input(1)));
}

// The reciprocal of a root neither overflows nor is subnormal, so the product rounds almost as the quotient does.
void multiply(TermContext& node) {
  if (drops_either_neutral(node, 1)) return;
  for (size_t side = 0; node.may_round() && side < 2; ++side) {
    const std::vector<Term> divisor = node.operands_of(node.input(side), "Reciprocal");
    if (!divisor.empty() && !node.operands_of(divisor[0], "Sqrt").empty())
      return node.set_output(0, node.quotient(node.input(1 - side), divisor[0]));
  }
  node.set_output(0, node.product(node.input(0), node.input(1)));
}

void divide(TermContext& node) {
  if (drops_neutral(node, 1, 1)) return;
  const ElementType type = node.output_type(0);
  if (!is_floating(type) || node.number(node.input(0)) != 1)
    return node.set_output(0, node.quotient(node.input(0), node.input(1)));
  node.set_output(0, node.expanded(node.elementwise("Reciprocal", {node.input(1)}, type), node.shape(node.input(0))));
}

void power(TermContext& node) {
  const double exponent = node.number(node.input(1)).value_or(0);
  if (is_floating(node.output_type(0)) && drops_neutral(node, 1, 1)) return;
  if (!node.may_round() || (exponent != 2 && exponent != 3)) return each_element(node);
  const Term x = node.expanded(node.input(0), node.shape(node.input(1)));
  const Term square = node.product(x, x);
  node.set_output(0, exponent == 2 ? square : node.product(square, x));
}

template <int Neutral> void logic(TermContext& node) {
  if (!drops_either_neutral(node, Neutral)) each_element_in_any_order(node);
}

void where(TermContext& node) {
  const std::optional<double> condition = node.number(node.input(0));
  if (!condition) return each_element(node);
  node.set_output(0, node.expanded(node.input(*condition != 0 ? 1 : 2), node.output_shape(0)));
}

bool is_plain(ElementType type) {
  return type == ElementType::Bool || (is_integer(type) && bit_width(type) >= 8) ||
         (is_floating(type) && bit_width(type) >= 16);
}

/// Whether `wide` has each number of `narrow`, and is cast on as that would be.
bool holds_all_of(ElementType wide, ElementType narrow) {
  if (narrow == ElementType::Bool) return true;
  return is_floating(wide) == is_floating(narrow) && bit_width(wide) > bit_width(narrow) &&
         (is_signed(wide) || !is_signed(narrow));
}

// The attributes other than `to` bear only on types that are not plain.
void cast(TermContext& node) {
  node.covers({"to", "saturate", "round_mode"});
  const ElementType type = node.output_type(0);
  Term x = node.input(0);
  if (!is_plain(type) || !is_plain(x.element_type)) return;
  const std::vector<Term> before = node.operands_of(x, "Cast");
  if (!before.empty() && holds_all_of(x.element_type, before[0].element_type)) x = before[0];
  node.set_output(0, x.element_type == type ? x : node.elementwise("Cast", {x}, type));
}

void gelu(TermContext& node) {
  if (!node.may_round()) return each_element(node);
  node.covers({"approximate"});
  const Term& x = node.input(0);
  const auto& form = node.attribute<std::string>("approximate");
  if (form != "none" && form != "tanh") return;
  const Term argument = form == "none"
                            ? node.scaled(x, 1 / std::numbers::sqrt2)
                            : node.scaled(node.sum(x, node.scaled(node.product(node.product(x, x), x), 0.044715)),
                                          std::sqrt(2 / std::numbers::pi));
  const Term curve = node.elementwise(form == "none" ? "Erf" : "Tanh", {argument}, ElementType::Float);
  node.set_output(0, node.scaled(node.product(x, node.sum(curve, node.constant(Tensor::of<float>({}, {1})))), 0.5));
}

}  // namespace

// Before opset 7, or 8 for those with any number of inputs, operands broadcast by other rules.
void register_elementwise(Registry& registry) {
  attach_each<Terms>(registry, "",
                     {"Abs",         "Acos",       "Acosh",    "Asin",  "Asinh",     "Atan",    "Atanh", "BitwiseNot",
                      "Ceil",        "Celu",       "Cos",      "Cosh",  "Elu",       "Erf",     "Exp",   "Floor",
                      "HardSigmoid", "HardSwish",  "IsInf",    "IsNaN", "LeakyRelu", "Log",     "Mish",  "Neg",
                      "Not",         "Reciprocal", "Relu",     "Round", "Selu",      "Sigmoid", "Sign",  "Sin",
                      "Sinh",        "Softplus",   "Softsign", "Sqrt",  "Swish",     "Tan",     "Tanh"},
                     each_element, {7});
  attach_each<Terms>(registry, "", {"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "PRelu"}, each_element, {7});
  attach_each<Terms>(registry, "", {"BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Mean", "Sum", "Xor"},
                     each_element_in_any_order, {8});
  attach_each<Terms>(registry, "", {"Add"}, add, {7});
  attach_each<Terms>(registry, "", {"And"}, logic<1>, {7});
  attach_each<Terms>(registry, "", {"Cast", "CastLike"}, cast, {6});
  attach_each<Terms>(registry, "", {"Div"}, divide, {7});
  attach_each<Terms>(registry, "", {"Gelu"}, gelu, {20});
  attach_each<Terms>(registry, "", {"Max", "Min"}, extreme, {8});
  attach_each<Terms>(registry, "", {"Mod"}, remainder);
  attach_each<Terms>(registry, "", {"Mul"}, multiply, {7});
  attach_each<Terms>(registry, "", {"Or"}, logic<0>, {7});
  attach_each<Terms>(registry, "", {"Pow"}, power, {7});
  attach_each<Terms>(registry, "", {"Sub"}, subtract, {7});
  attach_each<Terms>(registry, "", {"Where"}, where, {9});
}

}  // namespace onnxray::term_rules
