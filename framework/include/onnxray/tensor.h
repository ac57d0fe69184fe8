#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "onnxray/element_type.h"

namespace onnxray {

/// The extents of a tensor that exists, one per axis.
using Sizes = std::vector<int64_t>;

/// The product of `sizes`. Throws Error if one is negative or the product overflows.
ONNXRAY_API int64_t element_count(std::span<const int64_t> sizes);
/// Bytes that `count` packed elements take. Throws Error on overflow.
ONNXRAY_API int64_t byte_size(ElementType type, int64_t count);

/// The element type whose elements are C++ objects of type T.
template <class T> inline constexpr ElementType element_type_of = ElementType::Unknown;
template <> inline constexpr ElementType element_type_of<float> = ElementType::Float;
template <> inline constexpr ElementType element_type_of<double> = ElementType::Double;
template <> inline constexpr ElementType element_type_of<bool> = ElementType::Bool;
template <> inline constexpr ElementType element_type_of<int8_t> = ElementType::Int8;
template <> inline constexpr ElementType element_type_of<int16_t> = ElementType::Int16;
template <> inline constexpr ElementType element_type_of<int32_t> = ElementType::Int32;
template <> inline constexpr ElementType element_type_of<int64_t> = ElementType::Int64;
template <> inline constexpr ElementType element_type_of<uint8_t> = ElementType::UInt8;
template <> inline constexpr ElementType element_type_of<uint16_t> = ElementType::UInt16;
template <> inline constexpr ElementType element_type_of<uint32_t> = ElementType::UInt32;
template <> inline constexpr ElementType element_type_of<uint64_t> = ElementType::UInt64;
template <> inline constexpr ElementType element_type_of<std::string> = ElementType::String;

class Tensor;

/// Rows of one length in a tensor: where the first starts, and how far apart they are, in elements.
struct TensorRows {
  int64_t first = 0;
  int64_t pitch = 0;
};

/// The elements of a tensor that a backend keeps on its device during a run. Tensor explains the last two calls.
class ONNXRAY_API DeviceMemory {
 public:
  virtual ~DeviceMemory();

  /// Waits for the elements and copies them to the host, where they stay as long as this lives.
  [[nodiscard]] virtual const void* on_host() const = 0;
  /// By default a host tensor.
  [[nodiscard]] virtual Tensor beside(ElementType type, Sizes shape) const;
  /// Is called only for memory that `beside` gave.
  virtual void copy_rows(const Tensor& source, TensorRows from, TensorRows to, int64_t length, int64_t count) const;
};

/// Dense row-major elements, laid out as in ONNX's raw_data (types under 8 bits are packed). A Tensor is a handle:
/// copies share the elements. They are in host memory, or are fetched from a device when they are first read.
class ONNXRAY_API Tensor {
 public:
  Tensor() = default;
  /// Zeros, or empty strings. Throws Error if the size is invalid or the memory cannot be had.
  Tensor(ElementType type, Sizes shape);

  /// A tensor over memory that `owner`, or else the caller, keeps alive. `data` is aligned for the type;
  /// for strings it points at std::string objects.
  static Tensor borrow(ElementType type, Sizes shape, const void* data, std::shared_ptr<const void> owner = {});
  template <class T> static Tensor borrow(Sizes shape, std::span<const T> elements) {
    check_count(shape, elements.size());
    return borrow(element_type_of<T>, std::move(shape), elements.data());
  }
  /// For a backend. Nothing writes the elements but `copy_rows`.
  static Tensor on_device(ElementType type, Sizes shape, std::shared_ptr<const DeviceMemory> memory);
  /// A tensor with a copy of `elements`: `Tensor::of<float>({2}, {-1, 2})`.
  template <class T> static Tensor of(Sizes shape, const std::vector<T>& elements) {
    check_count(shape, elements.size());
    Tensor tensor(element_type_of<T>, std::move(shape));
    T* next = tensor.mutable_data<T>().data();
    for (const auto& element : elements) *next++ = element;
    return tensor;
  }

  [[nodiscard]] ElementType element_type() const { return type_; }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  [[nodiscard]] size_t rank() const { return shape_.size(); }
  /// The number of elements.
  [[nodiscard]] int64_t size() const { return size_; }

  /// Null for a host tensor.
  [[nodiscard]] const DeviceMemory* device() const {
    return is_on_device_ ? static_cast<const DeviceMemory*>(owner_.get()) : nullptr;
  }

  /// The packed elements; empty for strings.
  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] std::span<std::byte> mutable_bytes();

  /// The elements, without a copy. Throws Error unless T is the element type.
  template <class T> [[nodiscard]] std::span<const T> data() const {
    return {static_cast<const T*>(checked_data(element_type_of<T>)), static_cast<size_t>(size_)};
  }
  template <class T> [[nodiscard]] std::span<T> mutable_data() {
    return {static_cast<T*>(checked_data(element_type_of<T>)), static_cast<size_t>(size_)};
  }

  /// A copy of the elements of any real, integer or bool type, converted as by Cast.
  /// T is float, double, int64_t or uint64_t.
  template <class T> [[nodiscard]] std::vector<T> to_vector() const;
  /// The only element, converted as by `to_vector`. Throws Error unless there is exactly one.
  template <class T> [[nodiscard]] T item() const;
  /// Sets all elements, converted as by Cast: floats round to nearest even and integers wrap. A float that
  /// becomes an integer is truncated; NaN gives 0. T is float, double, int64_t or uint64_t.
  template <class T> void assign(const std::vector<T>& elements, Overflow overflow = Overflow::Saturate);

  /// Copies `count` elements of `source`, which has the same type, starting at its element `from` and at our
  /// element `to`. Works for every type and for ranges that overlap. Throws Error for a range that is outside.
  void copy_from(const Tensor& source, int64_t from, int64_t to, int64_t count);

  /// Copies `count` rows of `length` elements. It fetches nothing if this tensor comes from `beside`.
  void copy_rows(const Tensor& source, TensorRows from, TensorRows to, int64_t length, int64_t count);

  /// The same elements under another shape with as many of them, and as another type of that width if one is given.
  [[nodiscard]] Tensor reshaped(Sizes shape, ElementType type = ElementType::Unknown) const;
  /// A host tensor with elements of its own.
  [[nodiscard]] Tensor clone() const;
  /// A new tensor of this type, on the same device or on the host. `copy_rows` must fill it.
  [[nodiscard]] Tensor beside(Sizes shape) const;

 private:
  static void check_count(const Sizes& shape, size_t count);
  [[nodiscard]] void* checked_data(ElementType expected) const;
  [[nodiscard]] void* elements() const { return is_on_device_ ? const_cast<void*>(device()->on_host()) : data_; }

  ElementType type_ = ElementType::Unknown;
  bool is_on_device_ = false;
  Sizes shape_;
  int64_t size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// A tensor as a model holds it. Its elements stay in the file until they are asked for.
class ONNXRAY_API StoredTensor {
 public:
  /// Holds a tensor that is in memory.
  static std::shared_ptr<const StoredTensor> of(Tensor tensor);

  StoredTensor(const StoredTensor&) = delete;
  StoredTensor& operator=(const StoredTensor&) = delete;
  virtual ~StoredTensor();

  [[nodiscard]] ElementType element_type() const { return type_; }
  [[nodiscard]] const Sizes& shape() const { return shape_; }
  /// The number of elements.
  [[nodiscard]] int64_t size() const { return size_; }
  /// The elements, dense and aligned; they must not be written. Safe to call from several threads.
  /// Throws Error if the data is damaged or its file is absent.
  [[nodiscard]] virtual const Tensor& load() const = 0;

 protected:
  StoredTensor(ElementType type, Sizes shape);

 private:
  ElementType type_;
  Sizes shape_;
  int64_t size_;
};

}  // namespace onnxray
