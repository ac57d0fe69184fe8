#include "weights.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"

namespace onnxray::gpu {

Tensor converted(const Tensor& tensor, ElementType type) {
  if (tensor.element_type() == type) return tensor;
  Tensor result(type, tensor.shape());
  result.assign(tensor.to_vector<float>());
  return result;
}

bool Weights::has(const Value& value) const {
  return program_->stage(value) == Stage::Constant && program_->has_exact_type(value);
}

std::pair<ElementType, Sizes> Weights::outline(const Value& value) const {
  if (const TensorPtr& stored = value.initializer()) return {stored->element_type(), stored->shape()};
  const Type& type = program_->shapes().type(value);
  return {type.element_type, execution::extents_of(type).value_or(Sizes())};
}

Tensor Weights::content(const Value& value) const {
  constexpr int64_t small = 1 << 16;
  if (value.initializer()) return value.initializer()->load();
  const bool is_small = program_->shapes().type(value).byte_size().evaluate({}).value_or(0) <= small;
  return is_small ? program_->constant(value).tensor() : program_->compute_constant(value).tensor();
}

BufferPtr Weights::copy(const Value& value) const {
  const Tensor original = content(value);
  const Tensor stored = converted(original, context_->stored(original.element_type()));
  return context_->allocate(std::ssize(stored.bytes()), stored.bytes().data());
}

std::string Weights::key_of(const Value& value) { return fmt::format("{}", fmt::ptr(&value)); }

BufferPtr Weights::buffer(const Value& value) {
  return kept(key_of(value), [&] { return copy(value); });
}

BufferPtr Weights::kept(const std::string& key, const std::function<BufferPtr()>& make) {
  const std::lock_guard guard(lock_);
  if (const auto found = buffers_.find(key); found != buffers_.end()) return found->second;
  BufferPtr made = make();
  return buffers_[key] = std::move(made);
}

}  // namespace onnxray::gpu
