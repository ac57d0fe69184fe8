#pragma once

#include <memory>
#include <memory_resource>
#include <vector>

#include "onnxray/platform.h"

namespace onnxray::detail {

/// Memory that is soon written from end to end. Faults on small pages would cost more than the writing.
inline std::shared_ptr<std::byte> dense_block(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20U;
  if (bytes < huge_page) return {new std::byte[bytes], std::default_delete<std::byte[]>()};
  auto pages =
      platform::zeroed_pages(static_cast<int64_t>((bytes / huge_page + 1) * huge_page), platform::PageSize::Huge);
  if (!pages) throw std::bad_alloc();
  return pages;
}

/// Hands out the memory of a model's parts, and takes nothing back before it dies.
class Arena final : public std::pmr::memory_resource {
 public:
  /// The next `bytes` will come from one block.
  void reserve(size_t bytes) {
    if (bytes <= left_) return;
    left_ = std::max(bytes, total_ / 2);
    next_ = blocks_.emplace_back(dense_block(left_)).get();
    total_ += left_;
  }

 private:
  void* do_allocate(size_t bytes, size_t alignment) override {
    void* place = next_;
    while (std::align(alignment, bytes, place, left_) == nullptr) {
      reserve(bytes + alignment);
      place = next_;
    }
    left_ -= bytes;
    next_ = static_cast<std::byte*>(place) + bytes;
    return place;
  }
  void do_deallocate(void* /*memory*/, size_t /*bytes*/, size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::vector<std::shared_ptr<std::byte>> blocks_;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
  size_t total_ = 1024;
};

}  // namespace onnxray::detail
