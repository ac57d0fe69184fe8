// Bounds for element-wise operators.

#include <cmath>
#include <numbers>

#include "onnx/ranges/groups.h"
#include "onnxray/inference.h"

namespace onnxray::ops {
namespace {

/// The hull of the numbers that are not NaN.
ValueRange hull_of_numbers(std::span<const double> numbers) {
  ValueRange all{std::nan(""), std::nan("")};
  for (const double number : numbers) all = {std::fmin(all.low, number), std::fmax(all.high, number)};
  return all;
}

/// For a function that is monotonic between `turns`, which include the ends of its domain: runs its kernel on them
/// and on the ends of the input's range. Huge numbers stand in where the formula fails for an infinity.
void bound_by_probing(RangeContext& node, std::vector<double> turns) {
  const ValueRange x = node.input(0);
  turns.insert(turns.end(), {x.low, x.high, -1e300, 1e300});
  std::erase_if(turns, [&](double point) { return !x.contains(point); });
  const Datum points = Tensor::of<double>({std::ssize(turns)}, turns);
  const Datum results = evaluate(node.node(), node.definition(), {&points, 1})[0];
  node.set_output(0, hull_of_numbers(results.tensor().data<double>()));
}

RangeRule turning_at(std::vector<double> turns) {
  return [turns = std::move(turns)](RangeContext& node) { bound_by_probing(node, turns); };
}

/// Folds the ranges of all inputs.
RangeRule folded_by(ValueRange (*combine)(const ValueRange&, const ValueRange&)) {
  return [combine](RangeContext& node) {
    ValueRange all = node.input(0);
    for (size_t index = 1; index < node.input_count(); ++index) all = combine(all, node.input(index));
    node.set_output(0, all);
  };
}

/// Runs a rule whose result is the range that `formula` gives.
RangeRule by_formula(ValueRange (*formula)(const RangeContext&)) {
  return [formula](RangeContext& node) { node.set_output(0, formula(node)); };
}

ValueRange product_of_inputs(const RangeContext& node) {
  return node.node().input(0) == node.node().input(1) ? square(node.input(0)) : node.input(0) * node.input(1);
}

ValueRange quotient_of_inputs(const RangeContext& node) { return node.input(0) / node.input(1); }

ValueRange mean_of_inputs(const RangeContext& node) {
  ValueRange sum = exactly(0);
  for (size_t index = 0; index < node.input_count(); ++index) sum = sum + node.input(index);
  return sum / exactly(static_cast<double>(node.input_count()));
}

// For a base that is not negative, a power is monotonic in each operand.
ValueRange power_of_inputs(const RangeContext& node) {
  const ValueRange x = node.input(0);
  const ValueRange y = node.input(1);
  std::vector<double> corners;
  const auto add_corners = [&](std::initializer_list<double> bases) {
    for (const double base : bases) corners.insert(corners.end(), {std::pow(base, y.low), std::pow(base, y.high)});
  };
  if (y.low == y.high) {
    add_corners({x.low, x.high});
    if (x.contains(0)) add_corners({0.0, -0.0});
    return hull_of_numbers(corners);
  }
  add_corners({absolute(x).low, absolute(x).high});
  const ValueRange sizes = hull_of_numbers(corners);
  return x.low > 0 || (x.low == 0 && y.low >= 0) ? sizes : up_to(sizes.high);
}

ValueRange remainder_of_inputs(const RangeContext& node) {
  if (!node.flag("fmod")) return with_zero(node.input(1));
  const double most = node.input(1).magnitude();
  return greater_of(lesser_of(with_zero(node.input(0)), exactly(most)), exactly(-most));
}

ValueRange clipped_input(const RangeContext& node) {
  const auto limit = [&](size_t input, std::string_view attribute, double widest) {
    if (node.has_input(input)) return node.input(input);
    if (node.opset() < 11) return exactly(node.attribute<float>(attribute));
    // Runtimes differ in whether an infinity is clipped to the largest finite number.
    return hull(exactly(widest), exactly(std::copysign(largest_of(node.output_type(0).element_type), widest)));
  };
  return lesser_of(greater_of(node.input(0), limit(1, "min", -ValueRange::unbounded)),
                   limit(2, "max", ValueRange::unbounded));
}

ValueRange rectified_input(const RangeContext& node) {
  return hull(greater_of(node.input(0), exactly(0)), lesser_of(node.input(0), exactly(0)) * node.input(1));
}

ValueRange chosen_input(const RangeContext& node) {
  ValueRange range = hull(node.input(1), node.input(2));
  range.line_sum = carried_line_sum(node, 1) + carried_line_sum(node, 2);
  return range;
}

// With a negative alpha, Swish is its mirror image.
ValueRange swish_gated_input(const RangeContext& node) {
  const double alpha = node.attribute<float>("alpha");
  const ValueRange sign = exactly(alpha < 0 ? -1 : 1);
  const ValueRange x = sign * node.input(0);
  return sign * (alpha == 0 ? with_zero(x) : gated_range(x, swish_floor / std::fabs(alpha))) * node.input(1);
}

void bound_unpack(RangeContext& node) {
  const double codes = node.has_attribute("bits") ? std::exp2(node.attribute<int64_t>("bits"))
                                                  : static_cast<double>(node.attribute<int64_t>("radix"));
  node.set_output(0, {0, codes - 1});
}

ValueRange converted_input(const RangeContext& node) {
  ValueRange range = node.input(0);
  if (bit_width(node.output_type(0).element_type) < 16) range.line_sum = ValueRange::unbounded;
  return range;
}

ValueRange dequantized_input(const RangeContext& node) { return (node.input(0) - node.input(2)) * node.input(1); }

ValueRange quantized_input(const RangeContext& node) {
  const ElementType type = node.output_type(0).element_type;
  if (!is_integer(type)) return {};
  // The division may be done in as few as 8 significant bits.
  const ValueRange steps = node.input(0) / node.input(1) * ValueRange{1 - 0x1p-6, 1 + 0x1p-6};
  const ValueRange levels = ValueRange{std::floor(steps.low), std::ceil(steps.high)} + node.input(2);
  return lesser_of(greater_of(levels, exactly(lowest_of(type))), exactly(largest_of(type)));
}

// The scale is 1 where all elements are 0.
void bound_dynamic_quantization(RangeContext& node) {
  const ValueRange x = with_zero(node.input(0));
  node.set_output(1, {0, std::max((x.high - x.low) / 255, 1.0)});
}

}  // namespace

void bound_elementwise(Registry& registry) {
  const auto bound = [&](std::initializer_list<std::string_view> names, const RangeRule& rule) {
    bound_by(registry, "", names, rule);
  };
  bound({"Abs",  "Asinh",   "Atan",        "Ceil",      "Celu",     "Cosh",     "Elu",  "Erf",
         "Exp",  "Floor",   "HardSigmoid", "LeakyRelu", "Log",      "Neg",      "Relu", "Round",
         "Selu", "Sigmoid", "Sign",        "Sinh",      "Softplus", "Softsign", "Sqrt", "Tanh"},
        turning_at({0}));
  bound({"Expm1"}, turning_at({0}));
  bound({"Log1p"}, turning_at({-1}));
  bound({"SwiGLU"}, by_formula(swish_gated_input));
  bound({"GeGLU"},
        by_formula([](const RangeContext& node) { return gated_range(node.input(0), gelu_floor) * node.input(1); }));
  bound({"Acos", "Acosh", "Asin", "Atanh"}, turning_at({-1, 1}));
  bound({"Gelu"}, turning_at({-0.7517915247, -0.7524614221}));
  bound({"HardSwish"}, turning_at({-1.5}));
  bound({"Mish"}, turning_at({-1.1924312145}));
  bound({"Swish"},
        [](RangeContext& node) { bound_by_probing(node, {-1.2784645428 / node.attribute<float>("alpha")}); });
  bound({"Sin", "Cos"}, [](RangeContext& node) { node.set_output(0, up_to(1)); });
  bound({"Tan"}, [](RangeContext& node) {
    if (node.input(0).magnitude() < std::numbers::pi / 2) bound_by_probing(node, {});
  });
  bound({"Reciprocal"}, by_formula([](const RangeContext& node) { return exactly(1) / node.input(0); }));
  bound({"ThresholdedRelu"}, by_formula([](const RangeContext& node) { return with_zero(node.input(0)); }));
  bound({"Shrink"}, by_formula([](const RangeContext& node) {
          return with_zero(node.input(0) + up_to(std::fabs(node.attribute<float>("bias"))));
        }));

  bound({"Add", "Sum"}, folded_by(operator+));
  bound({"Sub"}, folded_by(operator-));
  bound({"Min"}, folded_by(lesser_of));
  bound({"Max"}, folded_by(greater_of));
  bound({"Mul"}, by_formula(product_of_inputs));
  bound({"Div"}, by_formula(quotient_of_inputs));
  bound({"Mean"}, by_formula(mean_of_inputs));
  bound({"Pow"}, by_formula(power_of_inputs));
  bound({"Mod"}, by_formula(remainder_of_inputs));
  bound({"Clip"}, by_formula(clipped_input));
  bound({"PRelu"}, by_formula(rectified_input));
  bound({"Where"}, by_formula(chosen_input));
  bound({"Cast", "CastLike"}, by_formula(converted_input));
  bound({"DequantizeLinear"}, by_formula(dequantized_input));
  bound({"QuantizeLinear"}, by_formula(quantized_input));
  bound({"DynamicQuantizeLinear"}, bound_dynamic_quantization);
  bound({"Unpack"}, bound_unpack);
  bound({"Bernoulli"}, [](RangeContext& node) { node.set_output(0, {0, 1}); });
  bound({"RandomUniform", "RandomUniformLike"}, by_formula([](const RangeContext& node) {
          return hull(exactly(node.attribute<float>("low")), exactly(node.attribute<float>("high")));
        }));
}

}  // namespace onnxray::ops
