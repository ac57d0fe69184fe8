#pragma once

// Tensors on a device, and the arithmetic of their indices. All numbers count elements.

#include <array>
#include <memory>

#include "onnxray/graph.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::gpu {

class Buffer;

/// How many parts of this size cover the whole.
inline int64_t parts_of(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

/// Classes of element types.
enum class Types {
  Floats,      ///< float, float16 and bfloat16
  Computable,  ///< those, bool, and integers of 8 to 64 bits
  Movable,     ///< all of 8 to 64 bits
  Packed,      ///< those, and the narrower ones
};

[[nodiscard]] ONNXRAY_API bool is_among(ElementType type, Types types);

/// A dense row-major tensor on the device, laid out as on the host.
struct Operand {
  enum class Home { None, Input, Output, Scratch, Own };

  /// As it is stored: with fp16 precision, each float input and output is Float16. Bool is a byte of 0 or 1.
  ElementType type = ElementType::Unknown;
  Sizes shape = {};
  Home home = Home::None;
  size_t index = 0;
  std::shared_ptr<const Buffer> buffer = {};
  const Value* constant = nullptr;  ///< if it is the same in all runs

  /// False for an omitted input or output.
  explicit operator bool() const { return home != Home::None; }
  [[nodiscard]] size_t rank() const { return shape.size(); }
  [[nodiscard]] int64_t size() const { return element_count(shape); }
  [[nodiscard]] Operand reshaped(Sizes other) const { return {type, std::move(other), home, index, buffer, constant}; }
};

/// The type to declare for an operand that may be omitted.
inline ElementType type_or(const Operand& operand, ElementType fallback) { return operand ? operand.type : fallback; }

/// Elements of a tensor, addressed by the indices of a shape that is given with it.
struct View {
  /// The whole tensor, under its own shape.
  static View of(const Operand& tensor) { return {tensor, ops::strides_of(tensor.shape)}; }
  /// The tensor broadcast to `rank` axes.
  static View stretched(const Operand& tensor, size_t rank) {
    return {tensor, ops::broadcast_strides(tensor.shape, rank)};
  }

  Operand tensor = {};
  Sizes strides = {};
  int64_t offset = 0;
};

/// How tensors with these strides pass through the indices of `shape`, with as few axes as can be. Each axis is its
/// size and then a stride for each tensor, and the innermost comes first. Empty strides stand for zeros.
ONNXRAY_API std::vector<Sizes> merged_axes(const Sizes& shape, const std::vector<Sizes>& strides);

/// Those axes for up to four tensors, the outermost first.
struct ONNXRAY_API Walk {
  struct Axis {
    int64_t size = 1;
    std::array<int64_t, 4> strides = {};
  };

  Walk(const Sizes& shape, const std::vector<Sizes>& strides);

  /// Removes an axis; gives one of size 1 if there is no such axis.
  Axis take(size_t axis);
  Axis take_last() { return take(axes.size() - 1); }
  [[nodiscard]] int64_t count() const;
  /// For a kernel: the number of axes, and then the size and four strides of each, the innermost first.
  [[nodiscard]] Sizes table() const;

  std::vector<Axis> axes;
};

/// A tensor seen with the axes [first, end) as its lines.
ONNXRAY_API ops::AxisSplit lines_over(const Sizes& shape, size_t first, size_t end);

}  // namespace onnxray::gpu
