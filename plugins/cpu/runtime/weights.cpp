#include "cpu/runtime/weights.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "cpu/runtime/team.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::cpu {

std::byte* WeightMemory::take(int64_t bytes) {
  constexpr int64_t huge_page = int64_t{2} << 20;
  bytes = round_up(bytes, 64);
  if (bytes > room_) {
    // Pages that are not touched cost nothing, but a small model should not pay for a huge one.
    const bool is_small = slabs_.empty() && bytes <= huge_page / 2;
    room_ = is_small ? huge_page / 2 : round_up(std::max(bytes, 16 * huge_page), huge_page);
    const size_t size = room_ + huge_page;
    void* slab = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED) throw Error(fmt::format("not enough memory for {} bytes of weights", bytes));
    slabs_.emplace_back(slab, [size](void* start) { munmap(start, size); });
    next_ = static_cast<std::byte*>(slab) + -reinterpret_cast<uintptr_t>(slab) % huge_page;
#ifdef MADV_HUGEPAGE
    if (!is_small) madvise(next_, room_, MADV_HUGEPAGE);
#endif
  }
  room_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

Weights::Weights(const execution::Program& program, const Value& value)
    : tensor_(value.initializer() ? value.initializer() : StoredTensor::of(program.compute_constant(value).tensor())),
      bytes_(stored_bytes(*tensor_)) {}

void Weights::evict(int64_t first, int64_t count) const {
  constexpr int64_t worth_a_system_call = 1 << 15;
  if (count >= worth_a_system_call) evict_stored_bytes(*tensor_, bytes_.subspan(first, count));
}

}  // namespace onnxray::cpu
