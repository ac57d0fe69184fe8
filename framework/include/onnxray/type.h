#pragma once

#include "onnxray/dim.h"
#include "onnxray/element_type.h"

namespace onnxray {

/// The type of a value, as far as it is known.
///
/// In a type that a file declares, each dimension is an integer, unknown, or a symbol whose name is the dim_param.
struct ONNXRAY_API Type {
  enum class Kind { Unknown, Tensor, SparseTensor, Sequence, Optional, Map, Opaque };

  Kind kind = Kind::Unknown;
  ElementType element_type = ElementType::Unknown;  ///< of a tensor's elements or a map's keys
  std::optional<Shape> shape = {};                  ///< absent if the rank is unknown
  std::shared_ptr<const Type> inner = {};           ///< of a sequence's items, an optional's content or a map's values

  static Type tensor(ElementType element_type, std::optional<Shape> shape = {});
  static Type sequence(Type item);
  static Type optional(Type content);
  static Type map(ElementType key, Type value);

  [[nodiscard]] bool is_tensor() const { return kind == Kind::Tensor; }
  /// The bytes of a dense tensor; unknown for strings, other kinds and unknown ranks.
  [[nodiscard]] Dim byte_size() const;
  /// `float[batch, 3]`, `float[]` for a scalar, `float[...]` for an unknown rank, `seq(int64[n])`, or `?`.
  [[nodiscard]] std::string to_string() const;
};

}  // namespace onnxray
