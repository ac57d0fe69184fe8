#pragma once

// WGSL stores only numbers of 32 bits, or halves. Tensors of other types lie in words as they do on the host, and
// kernels reach their elements through functions.

#include <string>

#include "onnxray/element_type.h"

namespace onnxray::webgpu {

/// What a kernel sees of an element.
enum class As {
  Bits,   ///< a Whole, to be moved as it is
  Real,   ///< an f32
  Whole,  ///< an integer of 64 bits (kernels/wholes.wgsl)
  Truth,  ///< a bool
  Index,  ///< an i32, which saturates
  Quad,   ///< four floats or int32 that lie side by side, as a vec4. Indices count those
  Array,  ///< nothing: the name is that of an array of the type's own numbers, which have 32 bits
};

/// Real for floats and Whole for integers. Bools are Truth, or Whole with `as_number`.
As natural_for(ElementType type, bool as_number = false);
/// The WGSL type. `type` matters for Quad and Array.
std::string spelled(As as, ElementType type);

struct Access {
  std::string name;
  ElementType type;
  As as;
  bool writes;
};

/// The variable at this binding, and `NAME_bits(i)`, with `set_NAME_bits(i, bits)` if it is written.
std::string declare_storage(const Access& access, size_t binding, bool has_halves);
/// `NAME(i)`, and `set_NAME(i, value)` if it is written, over the storage that was declared as `owner`. Without one,
/// they give zeros and do nothing. `has_NAME` tells which.
std::string declare_accessors(const Access& access, std::string_view owner);

}  // namespace onnxray::webgpu
