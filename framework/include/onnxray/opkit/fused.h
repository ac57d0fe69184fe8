#pragma once

// The attributes of ONNX Runtime's fused operators, for their shape rules and for every backend's kernels.

#include "onnxray/node_context.h"
#include "onnxray/operator.h"

namespace onnxray::ops {

/// An activation function with its parameters, as at the end of FusedConv, FusedGemm and their like.
struct ONNXRAY_API FusedActivation {
  enum class Kind {
    None,
    Relu,
    LeakyRelu,
    ThresholdedRelu,
    Elu,
    Celu,
    Selu,
    Clip,
    Sigmoid,
    HardSigmoid,
    HardSwish,
    Tanh,
    ScaledTanh,
    Softplus,
    ParametricSoftplus,
    Softsign,
    Gelu,
    FastGelu,   ///< Gelu by tanh
    QuickGelu,  ///< x * sigmoid(alpha * x)
  };

  struct Parameter {
    std::string_view name = {};  ///< of the operator's attribute; empty if there is none
    float fallback = 0;
  };
  /// All about a kind. Operators, fusions and backends take names, parameters and defaults from here.
  struct ONNXRAY_API Definition {
    std::string_view name;
    Kind kind;
    bool fuses;  ///< the fusions (fusions.h) take its operator into the layer before it
    double (*function)(double x, double alpha, double beta);
    Parameter alpha = {};
    Parameter beta = {};

    /// Gives an operator these parameters as attributes.
    OperatorBuilder declare(OperatorBuilder op) const;  // NOLINT(modernize-use-nodiscard): returned for chaining
  };

  static std::span<const Definition> all();
  /// Null if there is none.
  static const Definition* named(std::string_view name);
  /// Reads `activation`, and its parameters from `activation_params` or else `activation_alpha` and the like.
  /// Fails for a name that is not known.
  static FusedActivation of(const NodeContext& node);
  /// The function that a node of a standard operator applies to each element of its first input, if it is one of
  /// these. `scalar` gives the number in an input that is a constant.
  static std::optional<FusedActivation> applied_by(const NodeContext& node,
                                                   const std::function<std::optional<double>(size_t input)>& scalar);

  [[nodiscard]] const Definition& definition() const;
  [[nodiscard]] double operator()(double x) const { return definition().function(x, alpha, beta); }
  /// Whether each backend gives the correctly rounded result.
  [[nodiscard]] bool is_exact() const {
    return kind == Kind::None || kind == Kind::Relu || kind == Kind::Clip || kind == Kind::LeakyRelu;
  }

  Kind kind = Kind::None;
  float alpha = 0;  ///< Clip's lower limit
  float beta = 0;   ///< Clip's upper limit, or Selu's gamma
};

/// The reference kernel of an operator that `FusedActivation::applied_by` knows, and that has one input.
ONNXRAY_API void run_activation(KernelContext& node);

/// How FusedMatMul transposes its input 0 or 1 before the product: axis i of the factor is axis `result[i]` of the
/// input, which has `rank` axes.
ONNXRAY_API std::vector<size_t> factor_permutation(const NodeContext& node, size_t input, size_t rank);

/// How MatMulNBits stores its weights: for each column of the result, a stream of bits, lowest first.
struct ONNXRAY_API PackedWeights {
  /// Fails for attributes that are out of range.
  explicit PackedWeights(const NodeContext& node);

  [[nodiscard]] int64_t blocks() const { return (depth + block_size - 1) / block_size; }
  [[nodiscard]] int64_t column_bytes() const { return blocks() * (block_size / 8) * bits; }
  /// Of one column's zero points, if they are packed.
  [[nodiscard]] int64_t zero_point_bytes() const { return (blocks() * bits + 7) / 8; }

  int64_t depth;    ///< K
  int64_t columns;  ///< N
  int64_t bits;
  int64_t block_size;
};

/// Number `index` of the unsigned numbers of up to 8 bits in a stream that starts with the lowest bit.
inline int packed_number(const std::byte* stream, int64_t index, int64_t bits) {
  const std::byte* first = stream + index * bits / 8;
  const int64_t shift = index * bits % 8;
  const int low = std::to_integer<int>(first[0]);
  const int high = shift + bits > 8 ? std::to_integer<int>(first[1]) : 0;
  return ((high << 8 | low) >> shift) & ((1 << bits) - 1);
}

}  // namespace onnxray::ops
