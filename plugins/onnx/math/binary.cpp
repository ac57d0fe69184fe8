// Functions of two elements, with broadcasting.

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/broadcasting.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::math {
namespace {

enum class BinaryKind {
  Total,      ///< defined for all operands
  Partial,    ///< fails for some integers, so nothing may be concluded from operands that a run may never see
  Power,      ///< the operands may differ in type
  Predicate,  ///< gives bool
};

struct BinaryFunction {
  const char* name;
  int since;
  BinaryKind kind;
  double (*real)(double, double);
  Whole (*whole)(Whole, Whole);
  ElementMath::Binary symbolic = nullptr;
};

Whole divisor(Whole b) {
  if (b == 0) throw Error("an integer divisor must not be 0");
  return b;
}

Whole floored_remainder(Whole a, Whole b) {
  const Whole rest = a % divisor(b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double floored_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

Whole whole_power(Whole base, Whole exponent) {
  if (exponent < 0 && magnitude(base) != 1) return 0;
  Whole result = 1;
  for (exponent = magnitude(exponent); exponent > 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

Whole shifted_left(Whole a, Whole b) { return b >= 0 && b < 64 ? times(a, Whole{1} << b) : 0; }
Whole shifted_right(Whole a, Whole b) { return a >> (b >= 0 && b < 64 ? b : 64); }
template <class T> T minus(T a, T b) { return a - b; }
template <class T> T parametric_relu(T x, T slope) { return x < 0 ? times(x, slope) : x; }
template <class Relation, class T> T related(T a, T b) { return Relation()(a, b) ? 1 : 0; }

template <class Relation>
constexpr BinaryFunction predicate(const char* name, int since, ElementMath::Binary symbolic) {
  return {name, since, BinaryKind::Predicate, related<Relation>, related<Relation>, symbolic};
}

constexpr BinaryFunction binary_functions[] = {
    {"Add", 1, BinaryKind::Total, plus, plus, &ElementMath::add},
    {"Sub", 1, BinaryKind::Total, minus, minus, &ElementMath::subtract},
    {"Mul", 1, BinaryKind::Total, times, times, &ElementMath::multiply},
    {"Div", 1, BinaryKind::Partial, [](double a, double b) { return a / b; },
     [](Whole a, Whole b) { return a / divisor(b); }, &ElementMath::divide},
    {"Pow", 1, BinaryKind::Power, std::pow, whole_power, &ElementMath::power},
    {"PRelu", 1, BinaryKind::Total, parametric_relu, parametric_relu},
    {"BitwiseAnd", 18, BinaryKind::Total, nullptr, [](Whole a, Whole b) { return a & b; }, &ElementMath::bitwise_and},
    {"BitwiseOr", 18, BinaryKind::Total, nullptr, [](Whole a, Whole b) { return a | b; }},
    {"BitwiseXor", 18, BinaryKind::Total, nullptr, [](Whole a, Whole b) { return a ^ b; }},
    predicate<std::logical_and<>>("And", 1, &ElementMath::logical_and),
    predicate<std::logical_or<>>("Or", 1, &ElementMath::logical_or),
    predicate<std::not_equal_to<>>("Xor", 1, &ElementMath::logical_xor),
    predicate<std::equal_to<>>("Equal", 1, &ElementMath::equal),
    predicate<std::less<>>("Less", 1, &ElementMath::less),
    predicate<std::greater<>>("Greater", 1, &ElementMath::greater),
    predicate<std::less_equal<>>("LessOrEqual", 12, &ElementMath::at_most),
    predicate<std::greater_equal<>>("GreaterOrEqual", 12, &ElementMath::at_least),
};

const BinaryFunction& chosen_remainder(const NodeContext& node) {
  static constexpr BinaryFunction floored{
      "Mod", 10, BinaryKind::Partial, floored_remainder, floored_remainder, &ElementMath::floored_remainder};
  static constexpr BinaryFunction truncated{"Mod",
                                            10,
                                            BinaryKind::Partial,
                                            std::fmod,
                                            [](Whole a, Whole b) { return a % divisor(b); },
                                            &ElementMath::truncated_remainder};
  return strict_flag(node, "fmod", 0) ? truncated : floored;
}

const BinaryFunction& chosen_shift(const NodeContext& node) {
  static constexpr BinaryFunction left{"BitShift", 11,           BinaryKind::Total,
                                       nullptr,    shifted_left, &ElementMath::shift_left};
  static constexpr BinaryFunction right{
      "BitShift", 11, BinaryKind::Total, nullptr, shifted_right, &ElementMath::shift_right};
  const auto& direction = node.attribute<std::string>("direction");
  if (direction != "LEFT" && direction != "RIGHT")
    node.fail("direction must be LEFT or RIGHT, not " + in_quotes(direction));
  return direction == "LEFT" ? left : right;
}

/// How many axes of size 1 an early opset appends to the second operand, so that it broadcasts as in numpy.
size_t appended_axes(const NodeContext& node, size_t first_rank, size_t second_rank) {
  if (node.opset() >= first_opset_with_broadcasting || second_rank >= first_rank) return 0;
  if (node.definition().name == "PRelu") return second_rank == 1 ? first_rank - 2 : 0;  // a slope for each channel
  if (!node.flag("broadcast") || !node.has_attribute("axis") || second_rank == 0) return 0;
  const size_t axis = node.axis(node.attribute<int64_t>("axis"), first_rank);
  if (axis + second_rank > first_rank) node.fail("placed at the given axis, B has more axes than A");
  return first_rank - second_rank - axis;
}

void infer_binary(ShapeContext& node, const BinaryFunction& function) {
  const ElementType type =
      function.kind == BinaryKind::Power ? node.input(0).element_type() : node.require_same_type({0, 1});
  node.set_type(0, function.kind == BinaryKind::Predicate ? ElementType::Bool : type);
  const Shape& a = node.input(0).shape();
  const Shape& b = node.input(1).shape();
  if (const size_t appended = appended_axes(node, a.size(), b.size()); appended > 0) {
    Shape placed = b;
    placed.resize(b.size() + appended, 1);
    node.require_broadcastable(placed, a, "the second input");
    return node.set_shape(0, a);
  }
  node.set_shape(0, node.broadcast(a, b));
  if (function.symbolic == nullptr) return;
  follow_elements(node, function.symbolic);
  if (function.kind == BinaryKind::Total) follow_occurring(node, function.symbolic);
}

void infer_remainder(ShapeContext& node) {
  constexpr int first_opset_that_floors_floats = 28;
  if (node.opset() < first_opset_that_floors_floats && is_floating(node.input(0).element_type()) && !node.flag("fmod"))
    node.fail("floats need fmod = 1");
  infer_binary(node, chosen_remainder(node));
}

template <class T> void combine_numbers(const Tensor& a, const Tensor& b, const Tensor& result, T (*function)(T, T)) {
  std::vector<T> numbers = numbers_of<T>(a, result.shape());
  const std::vector<T> others = numbers_of<T>(b, result.shape());
  for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = function(numbers[index], others[index]);
  store(result, numbers);
}

void compare_strings(const Tensor& a, const Tensor& b, Tensor result) {
  const Tensor left = broadcast_to(a, result.shape());
  const Tensor right = broadcast_to(b, result.shape());
  for (int64_t index = 0; index < result.size(); ++index)
    result.mutable_data<bool>()[index] = left.data<std::string>()[index] == right.data<std::string>()[index];
}

void run_binary(KernelContext& node, const BinaryFunction& function) {
  const Tensor& a = node.input(0);
  Sizes placed = node.input(1).shape();
  placed.resize(placed.size() + appended_axes(node, a.rank(), placed.size()), 1);
  const Tensor b = node.input(1).reshaped(std::move(placed));
  if (a.element_type() == ElementType::String && function.symbolic == &ElementMath::equal)
    return compare_strings(a, b, node.output(0));
  if (!is_floating(a.element_type()) && !is_floating(b.element_type()))
    return combine_numbers(a, b, node.output(0), function.whole);
  if (function.real == nullptr) node.fail("the inputs must be integers");
  combine_numbers(a, b, node.output(0), function.real);
}

/// `choose` gives the function of a node.
template <class Choose>
OperatorBuilder define_binary(Registry& registry, std::string_view name, OpsetRange opsets, Choose choose) {
  return define(registry, name, opsets, 2, 2)
      .may_overwrite({0, 1})
      .passes_on({0, 1})
      .shape([choose](ShapeContext& node) { infer_binary(node, choose(node)); })
      .kernel([choose](KernelContext& node) { run_binary(node, choose(node)); });
}

}  // namespace

void register_binary(Registry& registry) {
  for (const BinaryFunction& function : binary_functions) {
    const auto always = [&function](const NodeContext&) -> const BinaryFunction& { return function; };
    int since = function.since;
    if (since < first_opset_with_broadcasting && std::string_view(function.name) != "PRelu") {
      define_binary(registry, function.name, {since, first_opset_with_broadcasting - 1}, always)
          .attribute("broadcast", 0)
          .attributes({"axis"});
      since = first_opset_with_broadcasting;
    }
    define_binary(registry, function.name, {since}, always);
  }
  define_binary(registry, "Mod", {10}, chosen_remainder).attribute("fmod", 0).shape(infer_remainder);
  define_binary(registry, "BitShift", {11}, chosen_shift).attributes({"direction"});
}

}  // namespace onnxray::ops::math
