#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "onnxray/export.h"

namespace onnxray::execution {

/// Host memory that comes back when its last user lets go, so that repeated runs allocate none.
/// Safe to use from several threads. Blocks may outlive the pool.
class ONNXRAY_API BlockPool {
 public:
  enum class Use {
    Arenas,   ///< any block that is large enough will do, and one that is too small is given up
    Results,  ///< a caller may keep a block for long, so it is never much larger than was asked for
  };

  /// At most `kept` blocks wait to be used again.
  BlockPool(Use use, size_t kept);

  /// At least `bytes` at a multiple of 64, with any content. Throws Error if they cannot be had.
  [[nodiscard]] std::shared_ptr<std::byte> take(int64_t bytes) const;

 private:
  struct Shelf;
  Use use_;
  std::shared_ptr<Shelf> shelf_;
};

/// About how many threads may run one session at once, and so need a block each.
ONNXRAY_API size_t likely_callers();

}  // namespace onnxray::execution
