#pragma once

#include "execution/arena_layout.h"

namespace onnxray::execution {

/// A program at one set of input sizes: the shapes, the results of shape arithmetic, and the places in the arenas.
/// Making one evaluates each distinct expression once, and runs no analysis. Safe to use from several threads.
///
/// The sizes meet the model's requirements, but those are not all that a run needs: a kernel still checks what is in
/// the data, and a step with an operand or output that has no exact type must go through `output_types`.
class Schedule {
 public:
  /// What a run starts from when it enters a graph.
  struct OfGraph {
    struct Output {
      uint32_t index;
      Slot slot;  ///< without its memory
      const Extent* place;
    };
    struct Known {
      const Value* value;
      uint32_t index;
      const Datum* datum;  ///< null for a constant, where there is a device
      Slot slot;
    };
    std::vector<Output> outputs;  ///< of its steps, as far as they fit slots
    std::vector<Known> known;
    std::vector<Datum> sized;
  };

  /// The table must outlive it.
  Schedule(const StepTable& steps, std::shared_ptr<const ArenaLayout> layout, Bindings sizes);

  [[nodiscard]] const StepTable& steps() const { return *steps_; }
  /// Most schedules of a program share one.
  [[nodiscard]] const ArenaLayout& layout() const { return *layout_; }
  [[nodiscard]] const Bindings& sizes() const { return sizes_; }
  /// With a number for each dimension that does not depend on data.
  [[nodiscard]] const Type& type(const Value& value) const { return types_[steps_->program().type_index(value)]; }
  /// By the number of the graph.
  [[nodiscard]] const std::vector<ArenaLayout::Arena>& arenas() const { return arenas_; }

  /// It is worked out when a run first gets there. Throws Error if no run of that graph can succeed at these sizes.
  [[nodiscard]] const OfGraph& enter(const Graph& graph, const StepTable::OfGraph& steps) const;
  [[nodiscard]] Call::Cache& cache(const StepTable::Entry& step) const { return caches_[step.number]; }

 private:
  [[nodiscard]] OfGraph work_out(const Graph& graph, const StepTable::OfGraph& steps) const;
  [[nodiscard]] Slot outline(const Value& value) const;

  const StepTable* steps_;
  std::shared_ptr<const ArenaLayout> layout_;
  Bindings sizes_;
  std::vector<Type> types_;
  std::vector<ArenaLayout::Arena> arenas_;
  mutable std::vector<Call::Cache> caches_;
  mutable std::mutex lock_;
  mutable std::vector<std::optional<Sizes>> extents_;  ///< by the index of the type
  mutable std::vector<std::optional<OfGraph>> graphs_;
};

/// A dense slot over the tensor, which must outlive it.
Slot slot_of(const Tensor& tensor, bool is_for_device);

}  // namespace onnxray::execution
