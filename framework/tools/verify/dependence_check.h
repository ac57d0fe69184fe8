#pragma once

#include "onnxray/execution/input_sizes.h"
#include "onnxray/results/dependence.h"
#include "verify/findings.h"

namespace onnxray::tools {

/// Holds the claims of the `depends` analysis, if that is installed, against runs in which one slice of an input is
/// changed.
class DependenceCheck {
 public:
  /// Both must outlive it.
  DependenceCheck(Analyses& analyses, const Session& session);

  /// Makes a few runs near `inputs`, for the axes that have had the fewest.
  void check(Inputs inputs, Findings& findings);

 private:
  struct Axis {
    const Value* input;
    size_t index;
    std::vector<const Dependence::Claim*> claims = {};
    std::vector<const Value*> unrelated = {};  ///< the outputs that are said not to depend on the input
    int64_t changes = 0;
  };

  [[nodiscard]] ValueRange range_of(const Value& input) const;
  void compare(const Axis& axis, int64_t position, const Outputs& before, const Outputs& after, Bindings sizes,
               Findings& findings) const;

  const Session& session_;
  const Graph& graph_;
  const Dependence* dependence_;
  execution::InputSizes input_sizes_;
  std::vector<Axis> axes_;
};

}  // namespace onnxray::tools
