#pragma once

// Activation functions of one number. NaN stays NaN, and nothing overflows on the way to a finite result.

#include <cmath>
#include <numbers>

namespace onnxray::ops {

/// `high` wins where the limits cross.
inline double clip(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

inline double relu(double x) { return x < 0 ? 0 : x; }
inline double leaky_relu(double x, double alpha) { return x < 0 ? alpha * x : x; }
inline double thresholded_relu(double x, double alpha) { return x > alpha ? x : 0; }
inline double elu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }
inline double celu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x / alpha) : x; }
inline double selu(double x, double alpha, double gamma) { return gamma * elu(x, alpha); }

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double hard_sigmoid(double x, double alpha, double beta) { return clip(alpha * x + beta, 0, 1); }
inline double softplus(double x) { return relu(x) + std::log1p(std::exp(-std::fabs(x))); }
inline double parametric_softplus(double x, double alpha, double beta) { return alpha * softplus(beta * x); }
inline double scaled_tanh(double x, double alpha, double beta) { return alpha * std::tanh(beta * x); }
inline double softsign(double x) { return x / (1 + std::fabs(x)); }

/// With the default `alpha` this is SiLU.
inline double swish(double x, double alpha = 1) { return x * sigmoid(alpha * x); }
inline double hard_swish(double x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
inline double mish(double x) { return x * std::tanh(softplus(x)); }

inline double gelu(double x) { return 0.5 * x * std::erfc(-x / std::numbers::sqrt2); }
/// Gelu's approximation by tanh.
inline double gelu_tanh(double x) {
  constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1 + std::tanh(root_of_two_over_pi * (x + 0.044715 * x * x * x)));
}

}  // namespace onnxray::ops
