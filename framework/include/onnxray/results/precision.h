#pragma once

#include "onnxray/analysis.h"
#include "onnxray/range_context.h"
#include "onnxray/session.h"

namespace onnxray {

/// Bounds on the elements of every tensor, and what would go wrong if floats were stored as float16.
///
/// A possible range holds for every run whose inputs keep to the stated ranges and assumed sizes, and leave defaults as
/// they are, until a NaN arises, and up to the error of a kernel's own sums and approximations. A seen range only says
/// what happened.
struct Precision : AnalysisResult {
  static constexpr std::string_view name = "precision";
  /// From this magnitude on, a number rounds to infinity in float16, whose largest is 65504.
  static constexpr double overflow_limit = 65520;
  /// Up to this magnitude, a number rounds to 0 in float16.
  static constexpr double vanishing_limit = 0x1p-25;

  struct Finding {
    /// From the most to the least pressing.
    enum class Kind {
      SeenOverflow,       ///< the node's output passed the limit in a sample run, though its inputs had not
      OversizedInput,     ///< a graph input passes the limit, in its stated range or in a sample
      OversizedConstant,  ///< finite numbers that would become infinite
      VanishingValue,     ///< all of a tensor would become 0, or a number that the node then turns into an infinity
      SeenVanishing,      ///< the same, in the sample runs
      VanishingConstant,  ///< numbers other than 0 that would become 0
      FirstOverflow,      ///< the node's inputs are proved to fit, but its output is not
      PossibleOverflow,   ///< neither is proved to fit, and the output need not fit even where the inputs do
    };

    Kind kind;
    const Node* node;            ///< null for a graph input or an initializer
    const Value* value;          ///< null for an attribute
    std::string attribute = {};  ///< the name of the node's attribute, if that is the constant
    /// The largest magnitude that was seen, that inputs which fit can give, or among the numbers that are lost.
    double magnitude = 0;
    /// How many of the constant's numbers are lost, of how many that are not 0.
    int64_t lost = 0;
    int64_t total = 0;
    /// One sentence, with its place.
    Diagnostic description = {};
    /// It seldom matters: a `PossibleOverflow`, or a constant that loses only some of its small numbers.
    bool is_minor = false;
    /// Lesser findings of the same kind at the same operator, as in the other layers of a network.
    std::vector<Finding> alike = {};
  };

  ValueMap<ValueRange> possible;
  /// Absent for what no sample run has computed. NaN is left out.
  ValueMap<std::optional<ValueRange>> seen;
  size_t sample_count = 0;
  /// The most pressing first, and the minor ones last. Three or more that are alike make one entry.
  std::vector<Finding> findings;
  /// Nodes with a float output that no rule bounds. They may overflow without being among the findings.
  std::vector<const Node*> without_rule;

  /// This result, with what one more run on the reference backend shows. `warnings` gets a line for each input that
  /// leaves its stated range. Throws Error if the model does not run on `sample`.
  [[nodiscard]] virtual std::unique_ptr<Precision> with_sample(const Inputs& sample,
                                                               std::vector<Diagnostic>& warnings) const = 0;
};

}  // namespace onnxray
