#pragma once

#include "onnxray/analysis.h"
#include "onnxray/flow/layers.h"
#include "onnxray/json.h"

namespace onnxray {

/// A count, in terms of the sizes that shapes have. It holds for every run that succeeds.
struct Amount {
  /// The two differ where the data decide, as in a branch. `most` is unknown if nothing bounds it.
  Dim least = 0;
  Dim most = 0;
  /// A number that it does not exceed within the stated ranges, or `Interval::no_high`.
  int64_t limit = 0;

  [[nodiscard]] bool is_exact() const { return least == most; }
};

/// What some nodes cost, as the file has them: nothing is taken to be folded or fused.
struct Tally {
  Amount macs = {};
  Amount other_ops = {};
  Amount bytes_moved = {};
  /// Each stored tensor counts once, at the first node that applies it to data.
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
};

/// The result of the `cost` analysis.
class Cost : public AnalysisResult {
 public:
  static constexpr std::string_view name = "cost";

  struct OfOperator {
    std::string name;
    int64_t nodes;
    Tally tally;
  };
  struct OfLayer : Layer {
    Tally tally;
  };

  Tally total;
  /// For one run of the node, with all that runs in its subgraphs or function.
  NodeMap<Tally> nodes;
  /// Through subgraphs and calls, the costliest first.
  std::vector<OfOperator> operators;
  /// The stacks of `find_layers`, and the other nodes of the main graph.
  std::vector<std::vector<OfLayer>> stacks;
  Tally outside_layers;
  /// Why an amount has no `most`, for each node at which that starts.
  std::vector<Diagnostic> uncounted;

  /// All of it, as `cost --json` prints it.
  [[nodiscard]] virtual Json json() const = 0;
};

}  // namespace onnxray
