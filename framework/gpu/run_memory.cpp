#include "run_memory.h"

#include "state.h"

namespace onnxray::gpu {

/// A tensor's elements: on the host, on the device, or on both.
class DeviceRun::Elements final : public DeviceMemory {
 public:
  Elements(DeviceRun& run, ElementType type, int64_t count) : run_(run), type_(type), count_(count) {}

  [[nodiscard]] const void* on_host() const override {
    if (!host) host = weight != nullptr ? run_.weights_.content(*weight) : download();
    return host->bytes().data();
  }

  [[nodiscard]] Tensor beside(ElementType type, Sizes shape) const override {
    return is_among(type, Types::Movable) ? run_.allocate(type, std::move(shape), 0, nullptr)
                                          : Tensor(type, std::move(shape));
  }

  void copy_rows(const Tensor& source, TensorRows from, TensorRows to, int64_t length, int64_t count) const override {
    const int64_t width = bit_width(run_.context_.stored(type_)) / 8;
    const Tensor adopted = run_.adopt(source);
    run_.queue().copy({*DeviceRun::buffer(*adopted.device()), from.first * width, std::max(from.pitch, length) * width},
                      {*on_device(), to.first * width, std::max(to.pitch, length) * width}, length * width, count);
  }

  [[nodiscard]] const BufferPtr& on_device() const {
    if (buffer) return buffer;
    return buffer = weight != nullptr ? run_.weights_.buffer(*weight)
                                      : run_.queue().upload(converted(host.value(), run_.context_.stored(type_)));
  }

  [[nodiscard]] Tensor download() const {
    const Tensor stored = run_.queue().download(*buffer, run_.context_.stored(type_), {count_});
    run_.wait();
    return converted(stored, type_);
  }

  static const Elements* of(const Tensor& tensor) { return dynamic_cast<const Elements*>(tensor.device()); }

  mutable std::optional<Tensor> host;
  mutable BufferPtr buffer;
  const Value* weight = nullptr;  ///< if it has the elements of this constant
  std::optional<size_t> arena;    ///< the depth of the one that it lies in

 private:
  DeviceRun& run_;
  ElementType type_;  ///< as the model has it
  int64_t count_;
};

std::byte* DeviceRun::open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) {
  queue().open_arena(depth, bytes, extents);
  return nullptr;
}

Tensor DeviceRun::allocate(ElementType type, Sizes shape, size_t depth, const execution::Extent* place) {
  auto elements = std::make_shared<Elements>(*this, type, element_count(shape));
  const int64_t bytes = byte_size(context_.stored(type), element_count(shape));
  if (place != nullptr && bytes != 0 && bytes <= place->bytes) elements->arena = depth;
  elements->buffer = elements->arena ? queue().place(depth, *place) : queue().take(bytes);
  return Tensor::on_device(type, std::move(shape), std::move(elements));
}

bool DeviceRun::is_in_arena(const Tensor& tensor, size_t depth) const {
  const Elements* elements = Elements::of(tensor);
  return elements != nullptr && elements->arena && *elements->arena >= depth;
}

Tensor DeviceRun::adopt(Tensor tensor) {
  if (Elements::of(tensor) != nullptr || tensor.element_type() == ElementType::String) return tensor;
  auto elements = std::make_shared<Elements>(*this, tensor.element_type(), tensor.size());
  elements->host = tensor;
  elements->buffer = State::buffer_of(tensor, context_);
  return Tensor::on_device(tensor.element_type(), tensor.shape(), std::move(elements));
}

std::optional<Tensor> DeviceRun::constant(const Value& value) {
  if (!weights_.has(value)) return std::nullopt;
  auto [type, shape] = weights_.outline(value);
  if (type == ElementType::String) return std::nullopt;
  auto elements = std::make_shared<Elements>(*this, type, element_count(shape));
  elements->weight = &value;
  return Tensor::on_device(type, std::move(shape), std::move(elements));
}

Tensor DeviceRun::result(const Tensor& tensor) {
  const Elements* elements = Elements::of(tensor);
  if (elements == nullptr || elements->host || elements->weight != nullptr) return tensor.clone();
  const ElementType type = tensor.element_type();
  if (context_.stored(type) != type) return elements->download().reshaped(tensor.shape(), type);
  return queue().download(*elements->buffer, type, tensor.shape());
}

Tensor DeviceRun::keep(const Tensor& tensor) {
  const Elements* elements = Elements::of(tensor);
  if (elements == nullptr || !elements->buffer || tensor.size() == 0) return result(tensor);
  const ElementType type = tensor.element_type();
  if (elements->host && State::buffer_of(*elements->host, context_))
    return elements->host->reshaped(tensor.shape(), type);
  const int64_t bytes = byte_size(context_.stored(type), tensor.size());
  BufferPtr copy = context_.allocate(bytes, nullptr);
  queue().copy({*elements->buffer, 0, bytes}, {*copy, 0, bytes}, bytes, 1);
  return Tensor::on_device(type, tensor.shape(),
                           std::make_shared<State>(context_.shared_from_this(), std::move(copy), type, tensor.size()));
}

const BufferPtr& DeviceRun::buffer(const DeviceMemory& tensor) {
  return static_cast<const Elements&>(tensor).on_device();
}

}  // namespace onnxray::gpu
