// Functions of one element.

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/fused.h"

namespace onnxray::ops::math {
namespace {

struct UnaryFunction {
  const char* name;
  int since;
  double (*real)(double);
  ElementMath::Unary symbolic = nullptr;
  Whole (*whole)(Whole) = nullptr;  ///< without it, integers pass through doubles
};

template <class T> T sign_of(T x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

constexpr UnaryFunction unary_functions[] = {
    {"Abs", 1, std::fabs, &ElementMath::abs, magnitude},
    {"Acos", 7, std::acos},
    {"Acosh", 9, std::acosh},
    {"Asin", 7, std::asin},
    {"Asinh", 9, std::asinh},
    {"Atan", 7, std::atan},
    {"Atanh", 9, std::atanh},
    {"BitwiseNot", 18, nullptr, nullptr, [](Whole x) { return ~x; }},
    {"Ceil", 1, std::ceil, &ElementMath::ceil},
    {"Cos", 7, std::cos},
    {"Cosh", 9, std::cosh},
    {"Erf", 9, std::erf},
    {"Exp", 1, std::exp},
    {"Expm1", 29, std::expm1},
    {"Floor", 1, std::floor, &ElementMath::floor},
    {"Log", 1, std::log},
    {"Log1p", 29, std::log1p},
    {"Mish", 18, mish},
    {"Neg", 1, [](double x) { return -x; }, &ElementMath::negate, [](Whole x) { return -x; }},
    {"Not", 1, nullptr, &ElementMath::logical_not, [](Whole x) -> Whole { return x == 0; }},
    {"Reciprocal", 1, [](double x) { return 1 / x; }, &ElementMath::reciprocal},
    {"Relu", 1, relu, &ElementMath::relu, [](Whole x) { return greater<Whole>(x, 0); }},
    {"Round", 11, std::nearbyint, &ElementMath::round},
    {"Sign", 9, sign_of, &ElementMath::sign},
    {"Sin", 7, std::sin},
    {"Sinh", 9, std::sinh},
    {"Sqrt", 1, std::sqrt, &ElementMath::sqrt},
    {"Tan", 7, std::tan},
};

/// Those of FusedActivation's table, with their first opsets. ThresholdedRelu was experimental before opset 10.
constexpr std::pair<const char*, int> activations[] = {
    {"Celu", 12},   {"Elu", 1},      {"HardSigmoid", 1}, {"HardSwish", 14}, {"LeakyRelu", 1},      {"Selu", 6},
    {"Sigmoid", 1}, {"Softplus", 1}, {"Softsign", 1},    {"Tanh", 1},       {"ThresholdedRelu", 1}};

template <class T, class Function> void map_numbers(KernelContext& node, Function function) {
  std::vector<T> numbers = numbers_of<T>(node.input(0));
  for (T& number : numbers) number = function(number);
  store(node.output(0), numbers);
}

OperatorBuilder define_unary(Registry& registry, std::string_view name, OpsetRange opsets) {
  return define(registry, name, opsets, 1, 1).may_overwrite({0});
}

void define_function(Registry& registry, const UnaryFunction& function) {
  define_unary(registry, function.name, {function.since})
      .typed_like(0)
      .passes_on(function.symbolic != nullptr ? Positions{0} : Positions())
      .shape([&function](ShapeContext& node) {
        keep_shape(node);
        if (function.symbolic != nullptr) follow_elements(node, function.symbolic);
      })
      .kernel([&function](KernelContext& node) {
        const bool floating = is_floating(node.input(0).element_type());
        if (!floating && function.whole != nullptr) return map_numbers<Whole>(node, function.whole);
        if (function.real == nullptr) node.fail("the input must not be of a floating-point type");
        map_numbers<double>(node, function.real);
      });
}

void run_shrink(KernelContext& node) {
  const double bias = node.attribute<float>("bias");
  const double limit = node.attribute<float>("lambd");
  map_numbers<double>(node, [&](double x) { return x < -limit ? x + bias : x > limit ? x - bias : 0; });
}

void run_swish(KernelContext& node) {
  map_numbers<double>(node, [alpha = node.attribute<float>("alpha")](double x) { return swish(x, alpha); });
}

void infer_number_test(ShapeContext& node) {
  node.set_type(0, ElementType::Bool);
  keep_shape(node);
}

void run_is_inf(KernelContext& node) {
  const bool negative = node.flag("detect_negative");
  const bool positive = node.flag("detect_positive");
  map_numbers<double>(node, [&](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

void run_is_nan(KernelContext& node) {
  map_numbers<double>(node, [](double x) { return std::isnan(x); });
}

}  // namespace

void register_unary(Registry& registry) {
  for (const UnaryFunction& function : unary_functions) define_function(registry, function);
  const auto activation = [&](std::string_view name, OpsetRange opsets, const Kernel& kernel = run_activation) {
    return define_unary(registry, name, opsets).typed_like(0).shape(keep_shape).kernel(kernel);
  };
  for (const auto& [name, since] : activations) FusedActivation::named(name)->declare(activation(name, {since}));
  activation("Selu", {1, 5}).attribute("alpha", 1.6732F).attribute("gamma", 1.0507F);
  activation("Gelu", {20}).attribute("approximate", "none");
  activation("Shrink", {9}, run_shrink).attribute("bias", 0.0F).attribute("lambd", 0.5F);
  activation("Swish", {24}, run_swish).attribute("alpha", 1.0F);
  define_unary(registry, "IsInf", {10})
      .attribute("detect_negative", 1)
      .attribute("detect_positive", 1)
      .shape(infer_number_test)
      .kernel(run_is_inf);
  define_unary(registry, "IsNaN", {9}).shape(infer_number_test).kernel(run_is_nan);
}

}  // namespace onnxray::ops::math
