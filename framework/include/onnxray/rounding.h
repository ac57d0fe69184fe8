#pragma once

#include <functional>

#include "onnxray/model.h"
#include "onnxray/registry.h"

namespace onnxray {

/// Which values reach a discontinuity: a Floor, a comparison, a Cast to an integer, or any other input that its
/// operator does not declare `continuous`. There, another last bit can become another answer, so a rewrite or kernel
/// must not change how such a value is rounded. Values are followed through subgraphs; a call of a function is one too.
class ONNXRAY_API RoundingReach {
 public:
  /// Whether an input, by its position, should not be followed into its node.
  using Barrier = std::function<bool(const Node&, size_t)>;

  /// Takes time in proportion to the model. `type_of` gives what is known of a value's type.
  RoundingReach(const Registry& registry, const Model& model, const std::function<const Type&(const Value&)>& type_of,
                const Barrier& barrier = {});

  /// True for a value that is newer than this object.
  [[nodiscard]] bool reaches_discontinuity(const Value& value) const {
    return value.id() >= value_count_ || reaches_discontinuity_[value];
  }

 private:
  size_t value_count_;
  ValueMap<bool> reaches_discontinuity_;
};

}  // namespace onnxray
