#include "onnxray/tensor.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"
#include "tensor/packing.h"

namespace onnxray {
namespace {

/// Up to this size, the elements share one allocation with their reference count.
constexpr int64_t small_tensor_bytes = 1024;
constexpr size_t large_tensor_alignment = 64;

struct alignas(16) SmallBlock {
  uint64_t low;
  uint64_t high;
};

struct Allocation {
  std::shared_ptr<const void> owner;
  void* data = nullptr;
};

Allocation allocate_zeros(int64_t bytes) {
  if (bytes <= small_tensor_bytes) {
    auto blocks = std::make_shared<SmallBlock[]>(bytes / sizeof(SmallBlock) + 1);
    void* data = blocks.get();
    return {std::move(blocks), data};
  }
  if (bytes > platform::physical_memory()) throw std::bad_alloc();
  size_t space = bytes + large_tensor_alignment;
  void* data = std::calloc(space, 1);
  if (data == nullptr) throw std::bad_alloc();
  std::shared_ptr<void> owner(data, std::free);
  return {std::move(owner), std::align(large_tensor_alignment, bytes, data, space)};
}

Allocation allocate_strings(int64_t count) {
  if (count > platform::physical_memory() / static_cast<int64_t>(sizeof(std::string))) throw std::bad_alloc();
  auto strings = std::make_shared<std::vector<std::string>>(count);
  return {strings, strings->data()};
}

class TensorInMemory final : public StoredTensor {
 public:
  explicit TensorInMemory(Tensor tensor)
      : StoredTensor(tensor.element_type(), tensor.shape()), tensor_(std::move(tensor)) {}
  [[nodiscard]] const Tensor& load() const override { return tensor_; }

 private:
  Tensor tensor_;
};

}  // namespace

int64_t element_count(std::span<const int64_t> sizes) {
  int64_t count = 1;
  bool empty = false;
  bool overflows = false;
  for (const int64_t size : sizes) {
    if (size < 0) throw Error(fmt::format("the shape [{}] has a negative size", fmt::join(sizes, ", ")));
    empty |= size == 0;
    overflows |= __builtin_mul_overflow(count, size, &count);
  }
  if (overflows && !empty) throw Error(fmt::format("the shape [{}] has too many elements", fmt::join(sizes, ", ")));
  return count;
}

int64_t byte_size(ElementType type, int64_t count) {
  const int bits = bit_width(type);
  int64_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count / 8, bits, &bytes) ||
      __builtin_add_overflow(bytes, (count % 8 * bits + 7) / 8, &bytes)) {
    throw Error(fmt::format("{} elements of {} do not fit in memory", count, name_of(type)));
  }
  return bytes;
}

Tensor::Tensor(ElementType type, Sizes shape) : type_(type), shape_(std::move(shape)), size_(element_count(shape_)) {
  if (bit_width(type) == 0 && type != ElementType::String) throw Error("a tensor needs an element type");
  try {
    Allocation memory = type == ElementType::String ? allocate_strings(size_) : allocate_zeros(byte_size(type, size_));
    owner_ = std::move(memory.owner);
    data_ = memory.data;
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("not enough memory for a tensor of {}[{}]", name_of(type), fmt::join(shape_, ", ")));
  }
}

Tensor Tensor::borrow(ElementType type, Sizes shape, const void* data, std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = const_cast<void*>(data);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::on_device(ElementType type, Sizes shape, std::shared_ptr<const DeviceMemory> memory) {
  Tensor tensor = borrow(type, std::move(shape), nullptr, std::move(memory));
  tensor.is_on_device_ = true;
  return tensor;
}

std::span<const std::byte> Tensor::bytes() const {
  return {static_cast<const std::byte*>(elements()), static_cast<size_t>(byte_size(type_, size_))};
}

std::span<std::byte> Tensor::mutable_bytes() { return {static_cast<std::byte*>(elements()), bytes().size()}; }

void Tensor::copy_from(const Tensor& source, int64_t from, int64_t to, int64_t count) {
  if (is_on_device_) return copy_rows(source, {from}, {to}, count, 1);
  const void* read = source.checked_data(type_);
  if (count < 0 || from < 0 || to < 0 || from > source.size_ - count || to > size_ - count) {
    throw Error(fmt::format("cannot copy {} elements from position {} of {} to position {} of {}", count, from,
                            source.size_, to, size_));
  }
  if (count == 0) return;
  const int bits = bit_width(type_);
  if (bits >= 8) {
    const int64_t width = bits / 8;
    std::memmove(static_cast<char*>(data_) + to * width, static_cast<const char*>(read) + from * width, count * width);
    return;
  }
  const bool backward = read == data_ ? to > from : std::less<>()(read, data_);
  for (int64_t step = 0; step < count; ++step) {
    const int64_t index = backward ? count - 1 - step : step;
    if (type_ == ElementType::String) {
      static_cast<std::string*>(data_)[to + index] = static_cast<const std::string*>(read)[from + index];
    } else {
      write_code(data_, bits, to + index, read_code(read, bits, from + index));
    }
  }
}

void Tensor::copy_rows(const Tensor& source, TensorRows from, TensorRows to, int64_t length, int64_t count) {
  if (length == 0 || count == 0) return;
  const auto holds = [&](const Tensor& tensor, const TensorRows& rows) {
    const int64_t room = length < 0 || rows.first < 0 ? -1 : tensor.size_ - length - std::min(rows.first, tensor.size_);
    return room >= 0 && count > 0 && (count == 1 || (rows.pitch >= length && room / rows.pitch >= count - 1));
  };
  if (source.type_ != type_ || !holds(source, from) || !holds(*this, to))
    throw Error(fmt::format("cannot copy {} rows of {} elements between these tensors", count, length));
  if (is_on_device_) return device()->copy_rows(source, from, to, length, count);
  for (int64_t row = 0; row < count; ++row)
    copy_from(source, from.first + row * from.pitch, to.first + row * to.pitch, length);
}

Tensor Tensor::reshaped(Sizes shape, ElementType type) const {
  check_count(shape, size_);
  if (type == ElementType::Unknown) type = type_;
  if (bit_width(type) != bit_width(type_))
    throw Error(fmt::format("elements of {} cannot be read as {}", name_of(type_), name_of(type)));
  Tensor view = borrow(type, std::move(shape), data_, owner_);
  view.is_on_device_ = is_on_device_;
  return view;
}

Tensor Tensor::beside(Sizes shape) const {
  return is_on_device_ ? device()->beside(type_, std::move(shape)) : Tensor(type_, std::move(shape));
}

Tensor Tensor::clone() const {
  if (type_ == ElementType::Unknown) return {};
  Tensor copy(type_, shape_);
  copy.copy_from(*this, 0, 0, size_);
  return copy;
}

void Tensor::check_count(const Sizes& shape, size_t count) {
  if (std::cmp_equal(element_count(shape), count)) return;
  throw Error(fmt::format("{} elements do not fill the shape [{}]", count, fmt::join(shape, ", ")));
}

void* Tensor::checked_data(ElementType expected) const {
  if (type_ != expected)
    throw Error(fmt::format("expected a tensor of {}, not of {}", name_of(expected), name_of(type_)));
  return elements();
}

DeviceMemory::~DeviceMemory() = default;

Tensor DeviceMemory::beside(ElementType type, Sizes shape) const { return {type, std::move(shape)}; }

void DeviceMemory::copy_rows(const Tensor& /*source*/, TensorRows /*from*/, TensorRows /*to*/, int64_t /*length*/,
                             int64_t /*count*/) const {
  throw Error("this tensor cannot be written");
}

std::shared_ptr<const StoredTensor> StoredTensor::of(Tensor tensor) {
  return std::make_shared<TensorInMemory>(std::move(tensor));
}

StoredTensor::StoredTensor(ElementType type, Sizes shape)
    : type_(type), shape_(std::move(shape)), size_(element_count(shape_)) {}

StoredTensor::~StoredTensor() = default;

}  // namespace onnxray
