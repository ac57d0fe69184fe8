#pragma once

#include "onnxray/execution/arena_layout.h"

namespace onnxray::execution {

/// A program at one set of input sizes: the shapes, the results of shape arithmetic, and the places in the arena.
/// Making one evaluates each distinct expression once, and runs no analysis.
///
/// The sizes meet the model's requirements, but those are not all that a run needs: a kernel still checks what is in
/// the data, and a step with an operand or output that has no exact type must go through `output_types`.
class ONNXRAY_API Schedule {
 public:
  /// The program must outlive it.
  Schedule(const Program& program, std::shared_ptr<const ArenaLayout> layout, Bindings sizes)
      : program_(&program), layout_(std::move(layout)), sizes_(std::move(sizes)), types_(program.types_at(sizes_)) {
    std::tie(extents_, arena_bytes_) = layout_->place(sizes_);
    sized_ = program.sized_values_at(sizes_, types_);
  }

  [[nodiscard]] const Program& program() const { return *program_; }
  /// Most schedules of a program share one.
  [[nodiscard]] const ArenaLayout& layout() const { return *layout_; }
  [[nodiscard]] const Bindings& sizes() const { return sizes_; }

  /// Of a value of the main graph, with a number for each dimension that does not depend on data.
  [[nodiscard]] const Type& type(const Value& value) const { return types_[program_->type_index(value)]; }
  /// The content of a value that is not Data, and that a step reads or the graph returns.
  [[nodiscard]] const Datum& known(const Value& value) const {
    return program_->stage(value) == Stage::Constant ? program_->constant(value)
                                                     : sized_.at(program_->sized_index(value));
  }

  [[nodiscard]] int64_t arena_bytes() const { return arena_bytes_; }
  /// Null for a value that is outside the arena.
  [[nodiscard]] const ArenaLayout::Extent* extent(const Value& value) const {
    const uint32_t buffer = layout_->buffer(value);
    return buffer == ArenaLayout::no_buffer ? nullptr : &extents_[buffer];
  }

 private:
  const Program* program_;
  std::shared_ptr<const ArenaLayout> layout_;
  Bindings sizes_;
  std::vector<Type> types_;
  std::vector<Datum> sized_;
  std::vector<ArenaLayout::Extent> extents_;
  int64_t arena_bytes_ = 0;
};

}  // namespace onnxray::execution
