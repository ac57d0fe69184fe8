#pragma once

#include <map>

#include "onnxray/execution/engine.h"
#include "runtime/context.h"

namespace onnxray::opencl {

/// The memory of an arena on the device. It only grows, so that runs at sizes that alternate share it.
///
/// An arena that is larger than one buffer may be is cut into banks. A tensor lies wholly in the bank that has its
/// first byte, so banks may reach past their share.
class Arena {
 public:
  explicit Arena(Context& context) : context_(&context) {}

  /// Makes room for these buffers. The parts that were handed out before must no longer be used.
  void prepare(int64_t bytes, std::span<const execution::Extent> extents);
  /// `extent` is one of those, and not empty.
  [[nodiscard]] BufferPtr part(const execution::Extent& extent);

 private:
  Context* context_;
  int64_t share_ = 0;
  std::map<int64_t, BufferPtr> banks_;
  std::map<std::pair<int64_t, int64_t>, BufferPtr> parts_;
};

}  // namespace onnxray::opencl
