#pragma once

#include "onnxray/condition.h"
#include "onnxray/model.h"

namespace onnxray {

/// Sizes for the axes of graph inputs, by the input's name. -1 leaves an axis as it is.
using InputShapes = std::map<std::string, Sizes, std::less<>>;
/// The contents of small graph inputs, by the input's name.
using InputValues = std::map<std::string, Tensor, std::less<>>;

/// What claims or rewrites rest on, as opposed to what is proved.
struct ONNXRAY_API Assumptions {
  /// Stated by the user. A range holds for each input axis of that name.
  DimRanges dims = {};
  InputValues values = {};
  /// Bounds on sizes that pass through narrower numbers, such as `samples <= 16777216`.
  std::vector<Condition> limits = {};
  /// Input axes of one name have one size. Only models that were prepared in format 1 rest on this.
  bool one_size_per_name = false;

  /// As conditions, for people and for `onnxray.assumes`: `seq <= 512`, `use_cache == [1]`.
  [[nodiscard]] std::vector<std::string> texts() const;
  /// Assumes `other` too. Throws Error if the two contradict each other.
  void add(const Assumptions& other);
};

// A model keeps its assumptions in the metadata of its graph. These throw Error if an entry cannot be read.

/// All that the shapes and annotations in the model rest on.
ONNXRAY_API Assumptions recorded_assumptions(const Model& model);
/// Those of them that were stated when its shapes were written. They hold until the user states otherwise.
ONNXRAY_API Assumptions annotated_assumptions(const Model& model);
/// Those under which rewrites kept its results. They hold for good.
ONNXRAY_API Assumptions prepared_assumptions(const Model& model);

/// For whoever has just written all shapes of the model. Replaces the assumptions of the earlier shapes.
ONNXRAY_API void record_annotated_assumptions(Model& model, const Assumptions& assumed);
/// Adds to the assumptions of earlier rewrites.
ONNXRAY_API void record_prepared_assumptions(Model& model, const Assumptions& assumed);

// What users type. These throw Error for anything else.

/// Reads `128`, `1:512`, `0:` or `:512`.
ONNXRAY_API Interval parse_dim_range(std::string_view text);
/// Reads `1,3,48,192`, with or without brackets, and with `?` or -1 for an axis that stays as it is.
ONNXRAY_API Sizes parse_input_shape(std::string_view text);
/// Reads `true`, `16000` or `0.667,1,0.8`, with or without brackets, as a vector of bool, int64 or double.
ONNXRAY_API Tensor parse_input_value(std::string_view text);

}  // namespace onnxray
