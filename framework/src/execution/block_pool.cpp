#include "onnxray/execution/block_pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::execution {

struct BlockPool::Shelf {
  static constexpr int64_t alignment = 64;

  struct Free {
    void operator()(std::byte* data) const { ::operator delete (data, std::align_val_t{alignment}); }
  };
  struct Block {
    std::unique_ptr<std::byte, Free> data;
    int64_t bytes = 0;
  };

  explicit Shelf(size_t most) : kept(most) { blocks.reserve(most + 1); }

  void put(Block block) {
    const std::lock_guard guard(lock);
    blocks.push_back(std::move(block));
    if (blocks.size() > kept) blocks.erase(blocks.begin());
  }

  /// The smallest block from `least` to `most` bytes, or an empty one.
  Block find(int64_t least, int64_t most, bool drops_misfit) {
    const std::lock_guard guard(lock);
    auto best = blocks.end();
    for (auto next = blocks.begin(); next != blocks.end(); ++next) {
      if (least <= next->bytes && next->bytes <= most && (best == blocks.end() || next->bytes < best->bytes))
        best = next;
    }
    if (best == blocks.end()) {
      if (drops_misfit && !blocks.empty()) blocks.pop_back();
      return {};
    }
    Block found = std::move(*best);
    blocks.erase(best);
    return found;
  }

  size_t kept;
  std::mutex lock;
  std::vector<Block> blocks;  ///< the one that has waited longest is first
};

BlockPool::BlockPool(Use use, size_t kept) : use_(use), shelf_(std::make_shared<Shelf>(kept)) {}

std::shared_ptr<std::byte> BlockPool::take(int64_t bytes) const {
  constexpr int64_t alignment = Shelf::alignment;
  const int64_t physical_bytes = platform::physical_memory();
  const auto shortage = [&] { return Error(fmt::format("not enough memory for {} bytes of tensors", bytes)); };
  if (bytes > physical_bytes) throw shortage();

  const bool for_arena = use_ == Use::Arenas;
  Shelf::Block block = shelf_->find(bytes, for_arena ? physical_bytes : bytes + bytes / 2 + alignment, for_arena);
  if (!block.data) {
    // With room to spare, a size that creeps up seldom needs a new block. Untouched pages cost nothing.
    block.bytes = (bytes + bytes / 8) / alignment * alignment + alignment;
    block.data.reset(static_cast<std::byte*>(::operator new (block.bytes, std::align_val_t{alignment}, std::nothrow)));
    if (!block.data) throw shortage();
  }
  return {block.data.release(), [home = std::weak_ptr(shelf_), size = block.bytes](std::byte* data) {
            Shelf::Block returned;
            returned.data.reset(data);
            returned.bytes = size;
            if (const auto shelf = home.lock()) shelf->put(std::move(returned));
          }};
}

size_t likely_callers() { return std::max(4U, std::thread::hardware_concurrency()); }

}  // namespace onnxray::execution
