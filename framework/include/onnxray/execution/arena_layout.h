#pragma once

#include "onnxray/execution/program.h"

namespace onnxray {
struct MemoryPlan;
}

namespace onnxray::execution {

/// Where a backend departs from dense tensors and from the operators' traits.
class StorageRules {
 public:
  virtual ~StorageRules() = default;

  /// The bytes that a step's output takes, given its proved type. Unknown keeps it out of the arena.
  [[nodiscard]] virtual Dim bytes(const Value& /*value*/, const Type& type) const { return type.byte_size(); }
  /// Whether a step that is a view may share its input's storage, as it may not if the two have unlike layouts.
  [[nodiscard]] virtual bool may_share(const Node& /*view*/) const { return true; }
  /// Whether the backend's kernel can write its first output over this input, where the plan would have it do so.
  [[nodiscard]] virtual bool may_overwrite(const Node& /*step*/, size_t /*input*/) const { return true; }
  /// Offsets are multiples of this.
  [[nodiscard]] virtual int64_t alignment() const { return 64; }
};

/// The memory plan of a program, in a form that holds at all input sizes.
///
/// The `memory` analysis plans for the sizes at hand. Of that plan this keeps the order of nodes, which tensors share
/// a buffer, and which buffers lie under which. At other sizes each buffer sinks until it rests on those under it,
/// which takes one pass and no analysis, and is as tight as the plan where the sizes are the planned ones.
class ONNXRAY_API ArenaLayout {
 public:
  static constexpr uint32_t no_buffer = ~uint32_t{0};

  struct Extent {
    int64_t offset = 0;
    int64_t bytes = 0;
  };

  ArenaLayout(const Program& program, const StorageRules& rules, const Bindings& sizes);

  /// The program's steps, in the order in which they must run.
  [[nodiscard]] std::span<const Node* const> order() const { return order_; }
  /// The Data values that are dead once the step has run.
  [[nodiscard]] std::span<const Value* const> dead_after(const Node& step) const { return dead_after_[step]; }
  /// Whether the step's output is the very storage of its first input, in the arena or not.
  [[nodiscard]] bool is_view(const Node& step) const { return is_view_[step]; }
  /// Which buffer holds the value; `no_buffer` for all that is outside the arena.
  [[nodiscard]] uint32_t buffer(const Value& value) const { return buffer_of_[value]; }

  /// The place of each buffer, and the size of the arena. Throws Error if that overflows.
  [[nodiscard]] std::pair<std::vector<Extent>, int64_t> place(const Bindings& sizes) const;
  /// Whether an arena of this size is near enough to the planned one that planning anew would gain little.
  [[nodiscard]] bool suits(int64_t arena_bytes) const;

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

  void find_lifetimes(const Program& program, const StorageRules& rules, ValueMap<size_t>& storage_end);
  void assign_buffers(const Program& program, const StorageRules& rules, const MemoryPlan* plan,
                      const ValueMap<size_t>& storage_end, const Bindings& sizes);
  void stack_buffers();

  std::vector<const Node*> order_;
  NodeMap<std::vector<const Value*>> dead_after_;
  NodeMap<bool> is_view_;
  ValueMap<uint32_t> buffer_of_;
  std::vector<Buffer> buffers_;
  std::vector<uint32_t> bottom_up_;
  std::vector<Dim> sizes_;
  int64_t alignment_;
  int64_t planned_bytes_ = 0;
};

}  // namespace onnxray::execution
