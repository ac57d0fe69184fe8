#include "cpu/runtime/weights.h"

#include <fmt/format.h>

#include "cpu/runtime/thread_pool.h"
#include "onnxray/platform.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::cpu {

std::byte* WeightMemory::take(int64_t bytes) {
  constexpr int64_t slab_unit = int64_t{32} << 20;  // pages that are not touched cost nothing
  bytes = round_up(bytes, 64);
  taken_ += bytes;
  if (bytes > room_) {
    const int64_t size = round_up(bytes, slab_unit);
    // Huge pages make a run a little quicker, but a virtual machine may take long to supply them.
    const auto pages = taken_ > 8 * slab_unit ? platform::PageSize::Huge : platform::PageSize::Normal;
    const std::shared_ptr<std::byte> slab = platform::zeroed_pages(size, pages);
    if (!slab) throw Error(fmt::format("not enough memory for {} bytes of weights", bytes));
    slabs_.emplace_back(slab);
    next_ = slab.get();
    room_ = size;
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
