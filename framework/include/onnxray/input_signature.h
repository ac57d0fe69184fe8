#pragma once

#include "onnxray/assumptions.h"

namespace onnxray {

struct InferenceOptions;

/// A model's inputs under what the user states and what the model records. Each axis that is not fixed has a name.
/// The model must outlive it.
class ONNXRAY_API InputSignature {
 public:
  /// An axis of a tensor or optional input that the file leaves free.
  struct Axis {
    const Value* input;
    size_t index;
    /// What shapes call it: the file's name, which other axes may share, or else `own_name`.
    std::string name;
    /// A name that no other axis has: the file's if that is so, otherwise one such as `x_0`. `dims` takes both.
    std::string own_name;
    Interval range = {0, Interval::no_high};

    [[nodiscard]] bool is_bound() const { return range.low == range.high; }
  };

  /// Reads `dims`, `shapes`, `values` and `input_types`. Throws Error, naming the input, if they do not fit it.
  InputSignature(const Model& model, const InferenceOptions& options);

  [[nodiscard]] std::span<const Axis> axes() const { return axes_; }
  /// As a file declares it, with a number for each bound axis and a name for each other.
  [[nodiscard]] const Type& type(const Value& input) const { return types_.at(&input); }
  /// Each value has its input's type and shape.
  [[nodiscard]] const Assumptions& assumptions() const { return assumptions_; }
  /// The stated ranges whose names no input has.
  [[nodiscard]] const DimRanges& inner_dims() const { return inner_dims_; }
  /// Whether two axes that are not bound have one name.
  [[nodiscard]] bool shares_names() const;

  /// Calls each axis for which `is_apart` passes by its own name.
  void separate(const std::function<bool(const Axis&)>& is_apart);
  /// Declares `type` for each input of `model`, which is the model or a clone of it. Returns how many changed.
  size_t declare(Model& model) const;

 private:
  class Reader;
  void name_types();

  std::vector<Axis> axes_;
  std::map<const Value*, Type> types_;
  Assumptions assumptions_;
  DimRanges inner_dims_;
};

}  // namespace onnxray
