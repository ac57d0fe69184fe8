#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "onnxray/export.h"

namespace onnxray {

/// Bytes that are in use from one step to another, both included.
struct Lease {
  uint32_t block;  ///< the leases of one block start at the same offset
  uint32_t first;
  uint32_t last;
  int64_t bytes;
};

struct Packing {
  std::vector<int64_t> offsets;  ///< by block; each is a sum of sizes, so it is aligned as they are
  int64_t bytes = 0;
};

/// Gives the blocks offsets such that leases of different blocks never overlap in both time and space.
///
/// Blocks are taken in some order, and each goes to the lowest offset that is free for its whole life. A few plain
/// orders are tried. After that, the blocks that end above `lower_bound` move up in the order, again and again, until
/// none does or a fixed effort is spent. If very many are alive at once, a single pass in time places them instead.
ONNXRAY_API Packing pack(const std::vector<Lease>& leases, size_t block_count, int64_t lower_bound);

}  // namespace onnxray
