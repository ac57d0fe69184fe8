#pragma once

// Products of bytes. The inner loops take unsigned data and signed weights. Signed data is shifted by 128 together
// with its zero point, and the weights are packed less theirs.

#include "cpu/operators/image.h"

namespace onnxray::cpu {

inline bool is_byte(ElementType type) { return type == ElementType::Int8 || type == ElementType::UInt8; }

/// The only element; 0 if it is omitted.
inline int32_t zero_point_in(const Slot& slot, bool is_signed) {
  if (slot.size == 0) return 0;
  return is_signed ? int32_t{*slot.as<int8_t>()} : int32_t{*slot.as<uint8_t>()};
}

/// Quantized data, channels-last.
struct Bytes {
  const std::byte* data;
  bool is_signed;
  int32_t zero;
};

inline Bytes bytes_in(const Call& call, size_t input, size_t zero_point) {
  const bool is_signed = call.input(input).type == ElementType::Int8;
  return {call.input(input).data, is_signed, zero_point_in(call.input(zero_point), is_signed)};
}

/// Writes `count` unsigned bytes as DynamicQuantizeLinear does. Returns them, and their scale.
std::pair<Bytes, float> quantize_dynamically(const ThreadPool& pool, const float* x, int64_t count, std::byte* y);

/// A matrix is an image of one row.
inline Geometry matrix_geometry(int64_t rows, int64_t columns) { return {{{rows, rows, 1, 1, 1, 0, 0}}, 1, columns}; }
inline Geometry matrix_geometry(const Slot& x) { return matrix_geometry(x.size / x.shape.back(), x.shape.back()); }

/// Whether the input is a constant matrix of bytes, and the parameters are constant and at most per column.
bool has_plain_weights(const StepBuilder& node, size_t weights, std::initializer_list<size_t> parameters);

/// Packed weights of 8 bits, with what corrects their sums for the zero points.
class IntegerWeights {
 public:
  /// From a matrix of [depth, columns], or filters of [columns, channels, taps...]. `zero_points` has no element, one,
  /// or one for each column.
  IntegerWeights(const StepResources& resources, const Weights& weights, int64_t groups, const Sizes& zero_points);

  /// Receives the sums of a tile, with its first row and column.
  using Receiver = std::function<void(IntegerSums&, int64_t row, int64_t column)>;
  void multiply(const ThreadPool& pool, const Geometry& geometry, const Bytes& image, const Receiver& receive) const;

  [[nodiscard]] int64_t columns() const { return panels_.groups * panels_.columns; }

 private:
  /// A line is split into parts if a weight does not fit a byte, or the products of a pair would saturate. These are
  /// all parts but the first.
  struct Remainder {
    Sizes lines;
    std::vector<int8_t> weights;
  };

  void pack(const ThreadPool& pool, const Weights& weights, const std::vector<int32_t>& zeros, int64_t index);
  static void add_remainder(const Kernels& kernels, const Remainder& remainder, const Tile& whole);
  void multiply_depthwise(const ThreadPool& pool, const Geometry& geometry, const Bytes& image,
                          const Receiver& receive) const;

  bool are_filters_;
  int64_t channels_;  ///< of a group
  int64_t taps_;
  Panels panels_;
  std::vector<Remainder> remainders_;  ///< by panel
  std::vector<int32_t> column_sums_;
  /// In place of the panels, where each channel has a filter of its own. Float holds their sums exactly.
  std::vector<float> depthwise_;
};

/// The same with a scale for each column, for a result in floats.
class ScaledWeights {
 public:
  ScaledWeights(IntegerWeights weights, std::vector<float> scales);
  /// From these inputs of a node.
  ScaledWeights(StepBuilder& node, size_t weights, size_t scales, size_t zeros, int64_t groups = 1);

  /// `offsets` may have a term for each column's sums.
  void multiply(const ThreadPool& pool, const Geometry& geometry, const Bytes& image, float scale,
                const Destination& destination, const int32_t* offsets = nullptr) const;
  /// Quantizes a dense matrix first.
  void multiply(const ThreadPool& pool, const float* x, int64_t rows, int64_t depth,
                const Destination& destination) const;

  [[nodiscard]] const IntegerWeights& integers() const { return weights_; }
  [[nodiscard]] const std::vector<float>& scales() const { return scales_; }

 private:
  IntegerWeights weights_;
  std::vector<float> scales_;
};

}  // namespace onnxray::cpu
