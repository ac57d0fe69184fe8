#include "state.h"

#include "weights.h"

namespace onnxray::gpu {

const void* State::on_host() const {
  const std::lock_guard guard(host_lock_);
  if (!host_) {
    const std::unique_ptr<Queue> queue = context_->open_queue();
    const Tensor stored = queue->download(*buffer_, context_->stored(type_), {count_});
    queue->finish();
    host_ = converted(stored, type_);
  }
  return host_->bytes().data();
}

BufferPtr State::buffer_of(const Tensor& tensor, const Context& context) {
  const auto* state = dynamic_cast<const State*>(tensor.device());
  return state != nullptr && state->context_.get() == &context ? state->buffer_ : nullptr;
}

}  // namespace onnxray::gpu
