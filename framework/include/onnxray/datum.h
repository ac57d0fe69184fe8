#pragma once

#include <vector>

#include "onnxray/tensor.h"
#include "onnxray/type.h"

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
  /// The first call after `appended` takes linear time; `length` and `item` never do.
  [[nodiscard]] const std::vector<Datum>& items() const;
  [[nodiscard]] size_t length() const;
  [[nodiscard]] const Datum& item(size_t position) const;
  [[nodiscard]] const Tensor& keys() const;
  [[nodiscard]] const Tensor& values() const;

  /// For a sequence, with the sizes that all items share.
  [[nodiscard]] Type type() const;
  /// This sequence and one more item, in amortized constant time.
  [[nodiscard]] Datum appended(Tensor item) const;
  /// A datum that shares no memory with this one.
  [[nodiscard]] Datum clone() const;

 private:
  struct Items;

  Kind kind_ = Kind::None;
  Tensor tensor_;
  std::shared_ptr<const Items> items_;  ///< of a map: its keys and its values
};

}  // namespace onnxray
