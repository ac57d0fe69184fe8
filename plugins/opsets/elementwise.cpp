// Element-wise operators in terms of simpler ones.

#include <cmath>
#include <numbers>

#include "rules.h"

namespace onnxray::opsets {
namespace {

/// Arithmetic in the type that a layer computes in, so that a float16 result is rounded once.
class Reals {
 public:
  explicit Reals(NodeEditor& edit) : edit_(edit), stored_(edit.type(edit.input(0))), type_(working_type(stored_)) {
    require(is_floating(stored_), "its elements are no floats");
    edit.rounds_otherwise();
  }

  [[nodiscard]] const Value* input(size_t index) const { return edit_.cast(edit_.input(index), stored_, type_); }
  /// Input 0, plus input 1 if there is one.
  [[nodiscard]] const Value* biased() const { return edit_.input(1) != nullptr ? add(input(0), input(1)) : input(0); }
  [[nodiscard]] const Value* number(double value) const { return edit_.scalar(type_, value); }
  [[nodiscard]] const Value* of(const char* op_type, const Value* x) const { return edit_.make(op_type, {x}); }
  [[nodiscard]] const Value* add(const Value* a, const Value* b) const { return edit_.make("Add", {a, b}); }
  [[nodiscard]] const Value* mul(const Value* a, const Value* b) const { return edit_.make("Mul", {a, b}); }
  [[nodiscard]] const Value* scaled(const Value* x, double by) const { return by == 1 ? x : mul(x, number(by)); }
  [[nodiscard]] const Value* clip(const Value* x, double low, double high) const {
    return edit_.make("Clip", {x, number(low), number(high)});
  }
  void give(const Value* result) const { edit_.replace({edit_.cast(result, type_, stored_)}); }

 private:
  NodeEditor& edit_;
  ElementType stored_;
  ElementType type_;
};

void gelu(NodeEditor& edit, bool by_tanh) {
  const Reals reals(edit);
  const Value* x = reals.biased();
  const Value* bend = nullptr;
  if (by_tanh) {
    const Value* cube = edit.make("Pow", {x, reals.number(3)});
    bend = reals.of("Tanh", reals.scaled(reals.add(x, reals.scaled(cube, 0.044715)), std::sqrt(2 / std::numbers::pi)));
  } else {
    bend = reals.of("Erf", edit.make("Div", {x, reals.number(std::numbers::sqrt2)}));
  }
  reals.give(reals.mul(reals.scaled(x, 0.5), reals.add(bend, reals.number(1))));
}

void swish(NodeEditor& edit, float usual_alpha) {
  const Reals reals(edit);
  const Value* x = reals.input(0);
  reals.give(reals.mul(x, reals.of("Sigmoid", reals.scaled(x, edit.real("alpha", usual_alpha)))));
}

/// tanh(x * p(x * x)), where p is a minimax fit on [0, 4] with a relative error of 1e-7 in the result.
void erf_by_tanh(NodeEditor& edit) {
  constexpr double from_highest[] = {1.418938696e-07,  -5.669031092e-06, 8.763989046e-05, -0.0006197896428,
                                     -0.0001918268275, 0.1027690547,     1.128379274};
  require(edit.type(edit.input(0)) != ElementType::Double, "other operators give it only as exactly as a float");
  const Reals reals(edit);
  const Value* x = reals.clip(reals.input(0), -4, 4);
  const Value* square = reals.mul(x, x);
  const Value* sum = nullptr;
  for (const double coefficient : from_highest)
    sum = sum == nullptr ? reals.number(coefficient) : reals.add(reals.mul(square, sum), reals.number(coefficient));
  reals.give(reals.of("Tanh", reals.mul(x, sum)));
}

void compare_or_equal(NodeEditor& edit, const char* strict, const char* opposite) {
  const Values operands = {edit.input(0), edit.input(1)};
  if (is_integer(edit.type(edit.input(0)))) return edit.replace({edit.make("Not", {edit.make(opposite, operands)})});
  edit.replace({edit.make("Or", {edit.make(strict, operands), edit.make("Equal", operands)})});  // false for NaN
}

const Value* pick(NodeEditor& edit, const char* comparison, const Value* a, const Value* b) {
  require(edit.type(edit.input(0)) != ElementType::UInt64, "runtimes lack Where for that type");
  return edit.make("Where", {edit.make(comparison, {a, b}), a, b});
}

/// Combines the inputs from the left.
const Value* fold(NodeEditor& edit, const std::function<const Value*(const Value*, const Value*)>& combine) {
  const Value* result = edit.input(0);
  for (const Value* next : edit.node.inputs().subspan(1)) result = combine(result, next);
  return result;
}

void maximum(NodeEditor& edit) {
  if (is_integer(edit.type(edit.input(0))))
    return edit.replace({fold(edit, [&](const Value* a, const Value* b) { return pick(edit, "Greater", a, b); })});
  Values negated;
  for (const Value* input : edit.node.inputs()) negated.push_back(edit.make("Neg", {input}));
  edit.replace({edit.make("Neg", {edit.make("Min", negated)})});
}

void minimum(NodeEditor& edit) {
  require(is_integer(edit.type(edit.input(0))), "a comparison would lose NaN");
  edit.replace({fold(edit, [&](const Value* a, const Value* b) { return pick(edit, "Less", a, b); })});
}

void clip(NodeEditor& edit) {
  // Of floats, an omitted bound is the largest finite number.
  const ElementType type = edit.type(edit.input(0));
  // Runtimes take a bound of the shape [1], which must not broadcast.
  const auto bound = [&](size_t index) {
    const Value* given = edit.input(index);
    return edit.known(given).type.shape == Shape() ? given : edit.reshape(given, {});
  };
  const Value* x = edit.input(0);
  if (is_floating(type)) {
    x = edit.make("Max", {x, edit.input(1) != nullptr ? bound(1) : edit.number(lowest_of(type))});
    x = edit.make("Min", {x, edit.input(2) != nullptr ? bound(2) : edit.number(largest_of(type))});
    return edit.replace({x});
  }
  if (edit.input(1) != nullptr) x = pick(edit, "Greater", x, bound(1));
  if (edit.input(2) != nullptr) x = pick(edit, "Less", x, bound(2));
  edit.replace({x});
}

/// The sum of the inputs, divided by `count`. Narrow floats would overflow on the way.
void sum(NodeEditor& edit, size_t count) {
  const std::span inputs = edit.node.inputs();
  if (inputs.size() <= 2 && count == 1)
    return edit.replace({fold(edit, [&](const Value* a, const Value* b) { return edit.make("Add", {a, b}); })});
  const Reals reals(edit);
  const Value* total = reals.input(0);
  for (size_t index = 1; index < inputs.size(); ++index) total = reals.add(total, reals.input(index));
  reals.give(count == 1 ? total : edit.make("Div", {total, reals.number(static_cast<double>(count))}));
}

/// Rounds the magnitude, whose fraction is exact.
void round_to_even(NodeEditor& edit) {
  const Value* half = edit.number(0.5);
  const Value* size = edit.make("Abs", {edit.input(0)});
  const Value* whole = edit.make("Floor", {size});
  const Value* fraction = edit.make("Sub", {size, whole});
  const Value* halved = edit.make("Mul", {whole, half});
  const Value* is_odd = edit.make("Greater", {halved, edit.make("Floor", {halved})});
  const Value* is_odd_tie = edit.make("And", {edit.make("Equal", {fraction, half}), is_odd});
  const Value* goes_up = edit.make("Or", {edit.make("Greater", {fraction, half}), is_odd_tie});
  const Value* rounded = edit.make("Add", {whole, edit.cast(goes_up, ElementType::Bool, edit.type(edit.input(0)))});
  edit.replace({edit.make("Mul", {rounded, edit.make("Sign", {edit.input(0)})})});
}

/// SwiGLU and GeGLU, whose attributes are those of the activation.
void gated(NodeEditor& edit, const char* activation) {
  const Reals reals(edit);
  const std::span attributes = edit.node.attributes();
  reals.give(
      reals.mul(edit.make(activation, {reals.input(0)}, {attributes.begin(), attributes.end()}), reals.input(1)));
}

void power(NodeEditor& edit) {
  const ElementType base = edit.type(edit.input(0));
  const ElementType exponent = edit.type(edit.input(1));
  require(is_floating(base) && base != exponent, "");
  for (const double number : edit.content(edit.input(1)).to_vector<double>())
    require(round_to(base, number) == number, "the type of its base does not hold the exponent");
  edit.rounds_otherwise();
  edit.replace({edit.make("Pow", {edit.input(0), edit.cast(edit.input(1), exponent, base)})});
}

/// Integers of 8 or 16 bits go through int32, which wraps to the same result.
void in_32_bits(NodeEditor& edit) {
  const ElementType type = edit.type(edit.input(0));
  require(is_integer(type) && bit_width(type) < 32, "");
  const auto wide = [&](size_t index) { return edit.cast(edit.input(index), type, ElementType::Int32); };
  edit.replace({edit.cast(edit.make_like({wide(0), wide(1)}), ElementType::Int32, type)});
}

void leaky(NodeEditor& edit, const Value* slope) {
  const Value* x = edit.input(0);
  edit.replace({edit.make("Where", {edit.make("Less", {x, edit.number(0)}), edit.make("Mul", {x, slope}), x})});
}

void cast_like(NodeEditor& edit) {
  std::vector<Attribute> attributes(edit.node.attributes().begin(), edit.node.attributes().end());
  attributes.push_back({"to", static_cast<int64_t>(edit.type(edit.input(1)))});
  edit.replace({edit.make("Cast", {edit.input(0)}, std::move(attributes))});
}

void add_activations(Decompositions& rules) {
  rules["Gelu"] = [](NodeEditor& edit) { gelu(edit, edit.text("approximate", "none") == "tanh"); };
  rules["com.microsoft.Gelu"] = rules["com.microsoft.BiasGelu"] = [](NodeEditor& edit) { gelu(edit, false); };
  rules["com.microsoft.FastGelu"] = [](NodeEditor& edit) { gelu(edit, true); };
  rules["Swish"] = [](NodeEditor& edit) { swish(edit, 1); };
  rules["com.microsoft.QuickGelu"] = [](NodeEditor& edit) { swish(edit, 1.702F); };
  rules["Erf"] = erf_by_tanh;
  rules["HardSwish"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const Value* x = reals.input(0);
    reals.give(reals.mul(x, edit.make("HardSigmoid", {x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}})));
  };
  rules["HardSigmoid"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const Value* sloped = reals.scaled(reals.input(0), edit.real("alpha", 0.2F));
    reals.give(reals.clip(reals.add(sloped, reals.number(edit.real("beta", 0.5F))), 0, 1));
  };
  rules["Mish"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const Value* x = reals.input(0);
    reals.give(reals.mul(x, reals.of("Tanh", reals.of("Softplus", x))));
  };
  rules["Celu"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const float alpha = edit.real("alpha", 1);
    require(alpha > 0, "its alpha is not positive");
    reals.give(reals.scaled(reals.of("Elu", edit.make("Div", {reals.input(0), reals.number(alpha)})), alpha));
  };
  rules["Selu"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const Value* bent = edit.make("Elu", {reals.input(0)}, {{"alpha", edit.real("alpha", 1.67326319F)}});
    reals.give(reals.scaled(bent, edit.real("gamma", 1.05070102F)));
  };
  rules["Softsign"] = [](NodeEditor& edit) {
    const Reals reals(edit);
    const Value* x = reals.input(0);
    reals.give(edit.make("Div", {x, reals.add(reals.of("Abs", x), reals.number(1))}));
  };
  rules["Relu"] = [](NodeEditor& edit) { edit.replace({edit.make("Max", {edit.input(0), edit.number(0)})}); };
  rules["LeakyRelu"] = [](NodeEditor& edit) {
    const float alpha = edit.real("alpha", 0.01F);
    if (round_to(edit.type(edit.input(0)), alpha) != alpha) edit.rounds_otherwise();
    leaky(edit, edit.number(alpha));
  };
  rules["SwiGLU"] = [](NodeEditor& edit) { gated(edit, "Swish"); };
  rules["GeGLU"] = [](NodeEditor& edit) { gated(edit, "Gelu"); };
  rules["PRelu"] = [](NodeEditor& edit) { leaky(edit, edit.input(1)); };
}

}  // namespace

void add_elementwise(Decompositions& rules) {
  add_activations(rules);
  rules["GreaterOrEqual"] = [](NodeEditor& edit) { compare_or_equal(edit, "Greater", "Less"); };
  rules["LessOrEqual"] = [](NodeEditor& edit) { compare_or_equal(edit, "Less", "Greater"); };
  rules["Add"] = rules["Sub"] = rules["Mul"] = rules["Div"] = in_32_bits;
  rules["Max"] = maximum;
  rules["Min"] = minimum;
  rules["Clip"] = clip;
  rules["Pow"] = power;
  rules["CastLike"] = cast_like;
  rules["Sum"] = rules["com.microsoft.BiasAdd"] = [](NodeEditor& edit) { sum(edit, 1); };
  rules["Mean"] = [](NodeEditor& edit) { sum(edit, edit.node.inputs().size()); };
  rules["Round"] = round_to_even;
  rules["Neg"] = [](NodeEditor& edit) { edit.replace({edit.make("Mul", {edit.input(0), edit.number(-1)})}); };
  rules["Reciprocal"] = [](NodeEditor& edit) {
    edit.rounds_otherwise();
    edit.replace({edit.make("Div", {edit.number(1), edit.input(0)})});
  };
  rules["IsNaN"] = [](NodeEditor& edit) {
    edit.replace({edit.make("Not", {edit.make("Equal", {edit.input(0), edit.input(0)})})});
  };
  rules["Xor"] = [](NodeEditor& edit) {
    edit.replace({edit.make("Not", {edit.make("Equal", {edit.input(0), edit.input(1)})})});
  };
}

}  // namespace onnxray::opsets
