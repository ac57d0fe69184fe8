#pragma once

#include "onnxray/analysis.h"
#include "onnxray/stated_ranges.h"

namespace onnxray {

/// The result of the `depends` analysis: which positions of each input a position of each output can depend on.
///
/// It compares two runs that succeed, at the same input sizes, in which input axes of one name have one size, the
/// inputs keep to `ranges`, and `premises` hold. Inputs that have a default, or only one possible number, are left out.
struct Dependence : AnalysisResult {
  static constexpr std::string_view name = "depends";

  /// A dependence that repeats: `output_step` positions of the output belong to each `input_step` of the input.
  struct Field {
    int64_t size;  ///< the receptive field: the most positions that one position depends on
    int64_t input_step;
    int64_t output_step;
    /// How far the outputs of a chunk of whole steps reach beyond it, rounded up to whole steps.
    int64_t before;
    int64_t after;
  };

  /// Position `index` on the output's axis depends on no position outside `first` to `last` on the input's.
  struct Claim {
    const Value* output;
    size_t axis;
    const Value* input;
    size_t input_axis;
    /// Expressions of `index` and the input sizes. They may lie outside the axis.
    Dim first;
    Dim last;
    std::optional<Field> field = {};
  };

  /// Where the positions of an input's axis may come together on their way to an output.
  struct Mixing {
    const Value* output;
    const Value* input;
    size_t input_axis;
    const Node* first;  ///< the first node that may read several for one element
    const Node* whole;  ///< the first that may read all; null if there is none
    bool lacks_rule;    ///< nothing says what `whole` reads
  };

  struct Independence {
    const Value* output;
    std::vector<const Value*> inputs;  ///< those whose elements it does not depend on at all
  };

  /// A symbol whose name the model does not use.
  Dim index;
  /// A pair of axes that has none may depend on all positions, unless it is among `independent`.
  std::vector<Claim> claims;
  std::vector<Mixing> mixings;
  std::vector<Independence> independent;
  StatedRanges ranges;
  /// What else the claims rest on, in words.
  std::vector<std::string> premises;
};

}  // namespace onnxray
