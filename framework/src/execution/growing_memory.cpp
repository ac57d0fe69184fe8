#include "execution/growing_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::execution {

struct GrowingMemory::Storage {
  Storage(ElementType type, const Sizes& shape, size_t axis)
      : type(type),
        axis(axis),
        lines(element_count(std::span(shape).first(axis))),
        entry_bytes(byte_size(type, element_count(std::span(shape).subspan(axis + 1)))),
        // Pages cost nothing until they are written. An odd room keeps the lines in different sets of the CPU's caches.
        room(std::max(4 * shape[axis], std::min<int64_t>(1024, (16 << 20) / (lines * entry_bytes))) + 1),
        lengths{shape[axis]} {
    const int64_t bytes = element_count(Sizes{lines, room, entry_bytes});
    if (lines * shape[axis] * entry_bytes <= platform::physical_memory()) data = platform::zeroed_pages(bytes);
    if (!data) throw Error(fmt::format("not enough memory for a cache of {} bytes", bytes));
  }

  /// Takes the room from `from` up to `to`, unless a cache that still lives has some of it.
  bool claim(int64_t from, int64_t to) {
    const std::lock_guard guard(lock);
    if (to > room || *lengths.rbegin() > from) return false;
    lengths.insert(to);
    return true;
  }

  ElementType type;
  size_t axis;
  int64_t lines;
  int64_t entry_bytes;
  int64_t room;  ///< for entries in a line
  std::shared_ptr<std::byte> data;
  std::mutex lock;
  std::multiset<int64_t> lengths;  ///< of the caches in it
};

namespace {

void copy_lines(const std::byte* from, int64_t from_pitch, std::byte* to, int64_t to_pitch, int64_t lines,
                int64_t bytes) {
  for (int64_t line = 0; line < lines && bytes > 0; ++line)
    std::memcpy(to + line * to_pitch, from + line * from_pitch, bytes);
}

}  // namespace

const GrowingMemory* GrowingMemory::of(const Tensor& tensor) {
  const auto* memory = dynamic_cast<const GrowingMemory*>(tensor.device());
  return memory != nullptr && memory->shape_ == tensor.shape() ? memory : nullptr;
}

Tensor GrowingMemory::extend(const Tensor& past, size_t axis, const Sizes& shape) {
  const GrowingMemory* old = of(past);
  if (old != nullptr && old->axis() != axis) old = nullptr;
  std::shared_ptr<Storage> storage;
  if (old != nullptr && old->storage_->claim(past.shape()[axis], shape[axis])) {
    storage = old->storage_;
  } else {
    storage = std::make_shared<Storage>(past.element_type(), shape, axis);
    const int64_t bytes = past.shape()[axis] * storage->entry_bytes;
    copy_lines(old != nullptr ? old->data() : past.bytes().data(),
               old != nullptr ? old->storage_->room * storage->entry_bytes : bytes, storage->data.get(),
               storage->room * storage->entry_bytes, storage->lines, bytes);
  }
  return Tensor::on_device(past.element_type(), shape, std::make_shared<GrowingMemory>(std::move(storage), shape));
}

GrowingMemory::GrowingMemory(std::shared_ptr<Storage> storage, Sizes shape)
    : storage_(std::move(storage)), shape_(std::move(shape)) {}

GrowingMemory::~GrowingMemory() {
  const std::lock_guard guard(storage_->lock);
  storage_->lengths.erase(storage_->lengths.find(shape_[axis()]));
}

const void* GrowingMemory::on_host() const {
  std::call_once(copying_, [&] {
    dense_ = Tensor(storage_->type, shape_);
    const int64_t bytes = shape_[axis()] * storage_->entry_bytes;
    copy_lines(data(), storage_->room * storage_->entry_bytes, dense_.mutable_bytes().data(), bytes, storage_->lines,
               bytes);
  });
  return dense_.bytes().data();
}

std::byte* GrowingMemory::data() const { return storage_->data.get(); }
size_t GrowingMemory::axis() const { return storage_->axis; }
int64_t GrowingMemory::pitch() const { return storage_->room * element_count(std::span(shape_).subspan(axis() + 1)); }

}  // namespace onnxray::execution
