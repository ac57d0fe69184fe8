#pragma once

#include "onnxray/execution/block_pool.h"
#include "onnxray/execution/engine.h"

namespace onnxray::execution {

/// The blocks that the runs of one program use again.
struct HostPools {
  /// For graphs at so many depths, which return so many tensors in all.
  HostPools(size_t depths, size_t results);

  std::vector<BlockPool> arenas;  ///< by depth
  BlockPool tensors;
};

std::unique_ptr<RunMemory> open_host_memory(const HostPools& pools);

}  // namespace onnxray::execution
