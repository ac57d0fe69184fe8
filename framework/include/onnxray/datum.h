#pragma once

#include <vector>

#include "onnxray/tensor.h"

namespace onnxray {

/// What a value holds while a model runs. An optional that is present is its content; one that is not is `None`.
/// Each accessor throws Error for a datum of another kind.
class ONNXRAY_API Datum {
 public:
  enum class Kind { None, Tensor, Sequence, Map };

  Datum() = default;
  Datum(Tensor tensor);  // NOLINT(google-explicit-constructor): most data are tensors
  static Datum sequence(std::vector<Datum> items);
  /// `keys` and `values` are vectors of one length.
  static Datum map(Tensor keys, Tensor values);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const Tensor& tensor() const;
  [[nodiscard]] const std::vector<Datum>& items() const;
  [[nodiscard]] const Tensor& keys() const;
  [[nodiscard]] const Tensor& values() const;

  /// A datum that shares no memory with this one.
  [[nodiscard]] Datum clone() const;

 private:
  Kind kind_ = Kind::None;
  Tensor tensor_;
  std::shared_ptr<const std::vector<Datum>> items_;  ///< of a map: its keys and its values
};

}  // namespace onnxray
