#include "cpu/simd/functions.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

void run_unary(UnaryFunction function, const float* input, float* output, int64_t count) {
  const auto apply = [=](auto f) {
    for_each_vector(count, [=](int64_t at, auto part) { part.store(output + at, f(part.load(input + at))); });
  };
  const float alpha = function.alpha;
  const float beta = function.beta;
  switch (function.kind) {
    case Unary::Clip: return apply([=](Floats x) { return clamp(x, alpha, beta); });
    case Unary::LeakyRelu: return apply([=](Floats x) { return x < 0 ? x * alpha : x; });
    case Unary::Sigmoid: return apply([](Floats x) { return sigmoid(x); });
    case Unary::HardSigmoid: return apply([=](Floats x) { return clamp(x * alpha + beta, 0, 1); });
    case Unary::HardSwish: return apply([](Floats x) { return x * clamp(x * (1.0F / 6) + 0.5F, 0, 1); });
    case Unary::Tanh: return apply([](Floats x) { return hyperbolic_tangent(x); });
    case Unary::Gelu: return apply([](Floats x) { return 0.5F * x * (1 + error_function(x * 0.70710678F)); });
    case Unary::FastGelu: return apply([](Floats x) { return x * sigmoid(x * (1.59576912F + 0.0713548163F * x * x)); });
    case Unary::QuickGelu: return apply([=](Floats x) { return x * sigmoid(x * alpha); });
    case Unary::Elu: return apply([=](Floats x) { return x < 0 ? alpha * exponential_minus_one(x) : x; });
    case Unary::Selu: return apply([=](Floats x) { return beta * (x < 0 ? alpha * exponential_minus_one(x) : x); });
    case Unary::Softplus: return apply([](Floats x) { return softplus(x); });
    case Unary::Softsign: return apply([](Floats x) { return x / (1 + magnitude(x)); });
    case Unary::Mish: return apply([](Floats x) { return x * hyperbolic_tangent(softplus(x)); });
    case Unary::Sqrt: return apply([](Floats x) { return square_root(x); });
    case Unary::Reciprocal: return apply([](Floats x) { return 1 / x; });
    case Unary::Square: return apply([](Floats x) { return x * x; });
    case Unary::Cube: return apply([](Floats x) { return x * x * x; });
    case Unary::Exp: return apply([](Floats x) { return exponential(x); });
    case Unary::Log: return apply([](Floats x) { return logarithm(x); });
    case Unary::Sin: return apply([](Floats x) { return sine<false>(x); });
    case Unary::Cos: return apply([](Floats x) { return sine<true>(x); });
    case Unary::Erf: return apply([](Floats x) { return error_function(x); });
  }
}

template <class Lanes> Floats read_strided(const Strided& operand, int64_t row, int64_t at, Lanes part) {
  const float* start = operand.data + row * operand.row_stride;
  return operand.step == 0 ? splat(*start) : part.load(start + at);
}

void run_scale_shift(const float* x, Strided scale, const Finish& given, float* y, int64_t rows, int64_t count) {
  const Finish finish = given;
  const Strided shift{finish.bias, scale.row_stride, scale.step};
  for (int64_t row = 0; row < rows; ++row, x += count, y += count) {
    for_each_vector(count, [=](int64_t at, auto part) {
      const Floats sum = part.load(x + at) * read_strided(scale, row, at, part) + read_strided(shift, row, at, part);
      part.store(y + at, clamp(sum, finish.low, finish.high));
    });
  }
}

}  // namespace

void add_elementwise(Kernels& kernels) {
  kernels.unary = run_unary;
  kernels.scale_shift = run_scale_shift;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
