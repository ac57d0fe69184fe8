#pragma once

#include "cpu/simd/kernels.h"
#include "onnxray/execution/program.h"

namespace onnxray::cpu {

/// Memory for packed weights. They lie one after the other, in the order in which a run reads them.
class WeightMemory {
 public:
  /// Zeros at a multiple of 64, which live as long as this does. Throws Error if they cannot be had.
  [[nodiscard]] std::byte* take(int64_t bytes);

 private:
  std::vector<std::shared_ptr<void>> slabs_;
  std::byte* next_ = nullptr;
  int64_t room_ = 0;
  int64_t taken_ = 0;
};

/// A constant that is read once, to be packed. Its elements may be unaligned.
class Weights {
 public:
  static Weights of(const execution::Program& program, const Value& value, const Kernels& kernels);
  explicit Weights(TensorPtr tensor);
  explicit Weights(Tensor tensor) : Weights(StoredTensor::of(std::move(tensor))) {}

  /// Some rows of the matrix that has the last axis as its columns.
  [[nodiscard]] Weights rows(int64_t first, int64_t count) const;
  /// For floats: a type of 16 bits that holds each of them exactly, or else Float. Many models are trained in one.
  [[nodiscard]] Number narrowest(const Kernels& kernels) const;
  [[nodiscard]] const StoredTensor& stored() const { return *tensor_; }
  [[nodiscard]] ElementType element_type() const { return tensor_->element_type(); }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] const std::byte* data() const { return bytes_.data(); }
  /// Says that these bytes, or all, need not stay in memory. They can still be read.
  void evict(int64_t first, int64_t count) const;
  void evict() const { evict(0, std::ssize(bytes_)); }

 private:
  TensorPtr tensor_;
  Sizes shape_;
  std::span<const std::byte> bytes_;
};

}  // namespace onnxray::cpu
