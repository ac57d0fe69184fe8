#pragma once

#include <array>
#include <unordered_map>

#include "onnxray/datum.h"
#include "onnxray/model.h"

namespace onnxray::tools {

/// The largest error as a share of the largest magnitude in `expected`. With `ignores_masks`, the huge numbers that
/// mask attention scores do not set the scale for the others. Nothing unless both are as many numbers.
std::optional<double> error_share(const Datum& got, const Datum& expected, bool ignores_masks);

/// Keeps the values of a run of A, and finds the one that a value of B stands for.
class Counterparts {
 public:
  struct Match {
    const Value* value = nullptr;
    double error = 0;
    /// It has the same name or the same operands, so it is meant whatever the error.
    bool is_related = false;
  };

  /// `twins` has the values of B that are proved equal to one of A.
  Counterparts(const Model& a, const ValueMap<const Value*>& twins) : graph_(a.graph()), data_(a), chosen_(twins) {}

  void record(const Value& value, const Datum& datum);
  [[nodiscard]] const Datum& operator[](const Value& value) const { return data_[value]; }
  /// For the values of B, in the order of its run.
  Match find(const Value& value, const Datum& datum);

 private:
  /// A few elements and two means, by which tensors are compared before one is read whole.
  using Sketch = std::array<double, 24>;
  /// Tensors can match if they have as many elements, of one type or all floats.
  using Kind = std::pair<int64_t, ElementType>;

  static std::optional<Kind> kind_of(const Datum& datum);
  static Sketch sketch_of(const Tensor& tensor);
  [[nodiscard]] const Value* with_like_operands(const Value& value, const Kind& kind) const;
  [[nodiscard]] const Value* nearest(const Tensor& tensor, const Kind& kind) const;

  const Graph& graph_;
  ValueMap<Datum> data_;
  std::map<Kind, std::vector<std::pair<Sketch, const Value*>>> sketches_;
  ValueMap<const Value*> chosen_;
};

}  // namespace onnxray::tools
