#pragma once

#include <map>

#include "onnxray/execution/schedule.h"
#include "runtime/context.h"

namespace onnxray::opencl {

/// The memory of a schedule's arena on the device. It only grows, so that runs at sizes that alternate share it.
///
/// An arena that is larger than one buffer may be is cut into banks. A tensor lies wholly in the bank that has its
/// first byte, so banks may reach past their share.
class Arena {
 public:
  explicit Arena(Context& context) : context_(&context) {}

  /// Makes room for the schedule. The parts that were handed out before must no longer be used.
  void prepare(const execution::Schedule& schedule);
  /// `extent` is one of that schedule's, and not empty.
  [[nodiscard]] BufferPtr part(const execution::ArenaLayout::Extent& extent);

 private:
  Context* context_;
  int64_t share_ = 0;
  std::map<int64_t, BufferPtr> banks_;
  std::map<std::pair<int64_t, int64_t>, BufferPtr> parts_;
};

}  // namespace onnxray::opencl
