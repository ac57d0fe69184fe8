#include "execution/host_memory.h"

#include <algorithm>

namespace onnxray::execution {
namespace {

class HostMemory final : public RunMemory {
 public:
  explicit HostMemory(const HostPools& pools) : pools_(pools), arenas_(pools.arenas.size()) {}

  std::byte* open_arena(size_t depth, int64_t bytes, std::span<const Extent> /*extents*/) override {
    Arena& arena = arenas_[depth];
    if (bytes > arena.bytes) {
      arena = {};
      arena = {pools_.arenas[depth].take(bytes), bytes};
    }
    return arena.block.get();
  }

  Tensor allocate(ElementType type, Sizes shape, size_t depth, const Extent* place) override {
    if (type == ElementType::String) return {type, std::move(shape)};
    const int64_t bytes = byte_size(type, element_count(shape));
    if (place != nullptr && bytes <= place->bytes)
      return Tensor::borrow(type, std::move(shape), arenas_[depth].block.get() + place->offset);
    const std::shared_ptr<std::byte> block = pools_.tensors.take(bytes);
    if (bytes > 0) block.get()[bytes - 1] = {};  // the bits after the last packed element
    unclaimed_[block.get()] = block;
    return Tensor::borrow(type, std::move(shape), block.get(), block);
  }

  [[nodiscard]] bool is_in_arena(const Tensor& tensor, size_t depth) const override {
    const std::byte* start = tensor.bytes().data();
    return !tensor.bytes().empty() && std::ranges::any_of(std::span(arenas_).subspan(depth), [&](const Arena& arena) {
      const std::byte* block = arena.block.get();
      return arena.bytes > 0 && !std::less<>()(start, block) && std::less<>()(start, block + arena.bytes);
    });
  }

  Tensor result(const Tensor& tensor) override {
    const auto own = unclaimed_.extract(tensor.bytes().data());
    if (const auto block = own ? own.mapped().lock() : nullptr)
      return Tensor::borrow(tensor.element_type(), tensor.shape(), block.get(), block);
    Tensor copy = allocate(tensor.element_type(), tensor.shape(), 0, nullptr);
    unclaimed_.erase(copy.bytes().data());
    copy.copy_from(tensor, 0, 0, tensor.size());
    return copy;
  }

 private:
  struct Arena {
    std::shared_ptr<std::byte> block;
    int64_t bytes = -1;
  };

  const HostPools& pools_;
  std::vector<Arena> arenas_;
  /// What this run has allocated outside the arenas, and can give to the caller without a copy.
  std::unordered_map<const std::byte*, std::weak_ptr<std::byte>> unclaimed_;
};

}  // namespace

HostPools::HostPools(size_t depths, size_t results) : tensors(BlockPool::Use::Results, results * likely_callers()) {
  while (arenas.size() < depths) arenas.emplace_back(BlockPool::Use::Arenas, likely_callers());
}

std::unique_ptr<RunMemory> open_host_memory(const HostPools& pools) { return std::make_unique<HostMemory>(pools); }

}  // namespace onnxray::execution
