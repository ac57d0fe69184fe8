#pragma once

#include "execution/step_table.h"
#include "onnxray/flow/liveness.h"

namespace onnxray {
struct MemoryPlan;
}

namespace onnxray::execution {

/// The memory plan of a program, in a form that holds at all input sizes. Each graph has an arena, in which lies all
/// that it computes and does not return.
///
/// The `memory` analysis plans the main graph for the sizes at hand, and the packer the others. Of those plans this
/// keeps the order of nodes, which tensors share a buffer, and which buffers lie under which. At other sizes each
/// buffer sinks until it rests on those under it, which takes one pass and no analysis, and is as tight as the plan
/// where the sizes are the planned ones.
class ArenaLayout {
 public:
  static constexpr uint32_t no_buffer = ~uint32_t{0};

  /// The buffers of one graph at one set of sizes.
  struct Arena {
    std::vector<Extent> extents;
    int64_t bytes = 0;
    const Node* overflows = nullptr;  ///< the node whose output is too large for any memory
  };

  ArenaLayout(const StepTable& steps, const Bindings& sizes);

  /// The steps of a graph, by its number, in the order in which they must run.
  [[nodiscard]] std::span<const Node* const> order(size_t graph) const { return graphs_[graph].order; }
  [[nodiscard]] const Liveness& liveness() const { return *liveness_; }
  /// Which buffer of its graph the value is written to; `no_buffer` for a view and all that is outside the arena.
  [[nodiscard]] uint32_t buffer(const Value& value) const { return buffer_of_[value]; }

  /// By the number of the graph.
  [[nodiscard]] std::vector<Arena> place(const Bindings& sizes) const;
  /// Whether these are near enough to the planned ones that planning anew would gain little.
  [[nodiscard]] bool suits(const std::vector<Arena>& arenas) const;

 private:
  struct Buffer {
    size_t first;  ///< positions in the order
    size_t last;
    int64_t planned_offset;
    uint32_t size;  ///< an index in `sizes_`
    /// Itself; or, for what is left of a buffer once a narrower tensor is written over it, the one whose offset it has.
    uint32_t base;
    std::vector<uint32_t> rests_on = {};  ///< that of a base has those of its remainders too
  };
  struct OfGraph {
    std::vector<const Node*> order;
    std::vector<Buffer> buffers = {};
    std::vector<uint32_t> bottom_up = {};
  };
  class Assigner;

  [[nodiscard]] std::vector<int64_t> bytes_at(const Bindings& sizes) const;
  static void pack_buffers(OfGraph& graph, std::span<const int64_t> bytes);
  static void stack_buffers(OfGraph& graph);

  std::vector<OfGraph> graphs_;
  std::optional<Liveness> liveness_;
  ValueMap<uint32_t> buffer_of_;
  std::vector<Dim> sizes_;
  int64_t alignment_;
  std::vector<int64_t> planned_bytes_;
};

}  // namespace onnxray::execution
