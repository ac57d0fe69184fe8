#pragma once

#include "onnxray/results/releases.h"

namespace onnxray {

/// Where a value of the main graph lives during a run.
struct Placement {
  enum class Kind : uint8_t {
    Given,      ///< a graph input, an initializer, or a view of an input
    Constant,   ///< the same in every run
    FromSizes,  ///< shape arithmetic and what is made from it: the same in every run with the same input sizes
    Dynamic,    ///< its bytes have no usable bound, so it is allocated when it is made
    Container,  ///< a sequence, optional or map, which is allocated when it is made
    Own,        ///< in the arena, apart from all else that is alive
    View,       ///< in the arena: the very bytes of the node's input `input`, so there is nothing to compute for it
    InPlace,    ///< in the arena, written over the node's input `input`, which dies there
  };

  Kind kind = Kind::Given;
  uint32_t input = 0;
  int64_t offset = 0;  ///< in the arena
  int64_t bytes = 0;   ///< the most that it can take; 0 where that is not known

  [[nodiscard]] bool in_arena() const { return kind >= Kind::Own; }
};

/// An order for the main graph's nodes, and a place in one arena for each tensor that depends on input data.
///
/// The plan holds for all sizes in `ranges`. Only views share storage in it: an executor copies a tensor that leaves
/// a subgraph or function into the output's own place, and one that enters a container out of the arena. Values
/// inside subgraphs and functions are not planned.
struct MemoryPlan : AnalysisResult {
  static constexpr std::string_view name = "memory";
  /// Every offset is a multiple of this.
  static constexpr int64_t alignment = 64;

  /// Every node of the main graph, once.
  std::vector<const Node*> order;
  ValueMap<Placement> placements;
  /// For the main graph, what `Releases::release_after` is for the file's order. That result, and InPlace, do not
  /// hold for the main graph when it runs in `order`.
  ValueLists release_after;

  /// The named input dimensions, with the sizes that the plan holds for.
  std::vector<std::pair<std::string, Interval>> ranges;
  /// Those that need an upper limit. If there are any, the tensors that grow with them are `Dynamic`.
  std::vector<std::string> unbounded;

  int64_t arena_bytes = 0;
  /// The most bytes that are alive at once in `order`; no arena for that order is smaller.
  int64_t lower_bound = 0;
  /// The same for the file's order.
  int64_t file_order_bound = 0;
  /// Where the lower bound is reached, and the tensors that are alive there, largest first. Null if none ever is.
  const Node* peak_node = nullptr;
  std::vector<const Value*> peak_values;

  /// Initializers and tensor attributes, in all graphs and functions.
  int64_t weight_bytes = 0;
  /// The graph's inputs that have no initializer.
  int64_t input_bytes = 0;
  /// The most bytes alive at once of what nodes compute outside the arena. Constants, and what is made from sizes
  /// alone, stay from run to run.
  int64_t outside_bytes = 0;
  /// What the backend expects its session to take in all. Absent if it made no estimate.
  std::optional<int64_t> session_bytes;
  /// By how much that is more than the four parts above, through repacked weights and scratch space. Never negative.
  int64_t backend_bytes = 0;

  /// A size that depends on data, and has no usable bound. `AnalysisSettings::dims` takes one under its name.
  struct OpenSize {
    std::string name;
    const Node* node;  ///< where it arises
    std::string reason;
  };
  /// The values of any graph that the total leaves out, as nothing bounds their bytes or those of the tensors inside
  /// the function that gives them. Without those that only grow with `unbounded`.
  std::vector<const Value*> uncounted;
  /// The sizes that are to blame for those, the earliest first. A later one may follow from an earlier one.
  std::vector<OpenSize> open_sizes;
  /// All that the total leaves out, in words.
  std::vector<std::string> left_out;

  /// The bytes alive at the peak, before alignment, are the largest of these expressions over the input dimensions.
  /// Empty if all dimensions that matter are bound.
  std::vector<Dim> peak_formula;
  /// Whether that is proved for all sizes. Otherwise the peak is at least that, and equal at all sizes probed.
  bool formula_is_exact = true;

  const Placement& operator[](const Value& value) const { return placements[value]; }
  [[nodiscard]] int64_t total_bytes() const {
    return arena_bytes + weight_bytes + input_bytes + outside_bytes + backend_bytes;
  }
  /// Whether the total counts every tensor.
  [[nodiscard]] bool is_complete() const { return unbounded.empty() && uncounted.empty(); }
};

}  // namespace onnxray
