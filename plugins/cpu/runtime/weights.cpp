#include "cpu/runtime/weights.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "cpu/runtime/thread_pool.h"
#include "onnxray/platform.h"
#include "onnxray/rewrite/matching.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::cpu {

constexpr int64_t worth_a_system_call = 1 << 15;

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
  if (bytes >= worth_a_system_call) platform::supply_pages(next_, bytes);
  return std::exchange(next_, next_ + bytes);
}

Weights::Weights(TensorPtr tensor)
    : tensor_(std::move(tensor)), shape_(tensor_->shape()), bytes_(stored_bytes(*tensor_)) {}

Weights Weights::of(const execution::Program& program, const Value& value, const Kernels& kernels) {
  if (value.initializer()) return Weights(value.initializer());
  const auto type_of = [&](const Value* own) { return program.shapes().type(*own).element_type; };
  const Operator* definition = program.interpreter().definition(*value.producer());
  const Value* source = definition != nullptr && rewrites::is_standard(*definition) && definition->name == "Cast"
                            ? value.producer()->input(0)
                            : nullptr;
  if (source == nullptr || type_of(&value) != ElementType::Float || program.stage(*source) != Stage::Constant ||
      (type_of(source) != ElementType::Float16 && type_of(source) != ElementType::BFloat16)) {
    return Weights(program.compute_constant(value).tensor());
  }
  const Weights narrow = of(program, *source, kernels);
  const Number type = type_of(source) == ElementType::Float16 ? Number::Half : Number::Brain;
  Tensor floats(ElementType::Float, narrow.shape());
  kernels.conversion(type, Number::Float)(narrow.data(), nullptr, nullptr, floats.mutable_bytes().data(),
                                          floats.size());
  narrow.evict();
  return Weights(std::move(floats));
}

Number Weights::narrowest(const Kernels& kernels) const {
  constexpr size_t chunk = 4096;
  const auto fit = [&](Number type) {
    std::array<std::byte, chunk / 2> narrow;
    std::array<std::byte, chunk> back;
    for (size_t at = 0; at < bytes_.size(); at += chunk) {
      const auto size = static_cast<int64_t>(std::min(chunk, bytes_.size() - at));
      kernels.conversion(Number::Float, type)(&bytes_[at], nullptr, nullptr, narrow.data(), size / 4);
      kernels.conversion(type, Number::Float)(narrow.data(), nullptr, nullptr, back.data(), size / 4);
      if (std::memcmp(&bytes_[at], back.data(), size) != 0) return false;
    }
    return true;
  };
  return fit(Number::Brain) ? Number::Brain : fit(Number::Half) ? Number::Half : Number::Float;
}

Weights Weights::rows(int64_t first, int64_t count) const {
  const int64_t row_bytes = byte_size(element_type(), shape_.back());
  Weights part = *this;
  part.shape_ = {count, shape_.back()};
  part.bytes_ = bytes_.subspan(first * row_bytes, count * row_bytes);
  return part;
}

void Weights::evict(int64_t first, int64_t count) const {
  if (count >= worth_a_system_call) evict_stored_bytes(*tensor_, bytes_.subspan(first, count));
}

}  // namespace onnxray::cpu
