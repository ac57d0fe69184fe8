#include "onnxray/gpu/device.h"

namespace onnxray::gpu {

Queue::~Queue() = default;

BufferPtr Queue::take(int64_t bytes) {
  Spare* tightest = nullptr;
  Spare* too_small = nullptr;
  for (Spare& spare : spares_) {
    if (spare.buffer.use_count() > 1) continue;
    const int64_t size = spare.buffer->bytes();
    if (size >= bytes && (tightest == nullptr || size < tightest->buffer->bytes())) tightest = &spare;
    if (size < bytes && (too_small == nullptr || size > too_small->buffer->bytes())) too_small = &spare;
  }
  if (tightest == nullptr) {
    if (too_small != nullptr) spares_.erase(spares_.begin() + (too_small - spares_.data()));
    spares_.push_back({context_->allocate(bytes, nullptr), true});
    tightest = &spares_.back();
  }
  tightest->was_taken = true;
  return tightest->buffer;
}

void Queue::enqueue(const Recording& recording, const Node& node, const Binder& bind) {
  // A long Loop must not run ahead of the device without bound.
  constexpr size_t most_pending = 4096;
  if (pending_ > most_pending) finish();
  std::vector<BufferPtr> scratch;
  scratch.reserve(recording.scratch_bytes.size());
  for (const int64_t bytes : recording.scratch_bytes) scratch.push_back(take(bytes));
  const Binder memory_of = [&](const Operand& operand) {
    if (operand.home == Operand::Home::Own) return operand.buffer;
    return operand.home == Operand::Home::Scratch ? scratch[operand.index] : bind(operand);
  };
  node_ = &node;
  pending_ += recording.dispatches.size();
  for (const std::unique_ptr<Dispatch>& dispatch : recording.dispatches) start(*dispatch, memory_of);
}

int32_t Queue::fault_code(std::string message) {
  faults_.emplace_back(node_, std::move(message));
  return static_cast<int32_t>(faults_.size());
}

void Queue::finish() {
  const int32_t code = wait();
  if (code != 0) throw Error(faults_.at(code - 1).first->place(), faults_.at(code - 1).second);
  pending_ = 0;
  faults_.clear();
}

void Queue::reset() noexcept {
  clear();
  pending_ = 0;
  faults_.clear();
  std::erase_if(spares_, [](const Spare& spare) { return !spare.was_taken; });
  for (Spare& spare : spares_) spare.was_taken = false;
}

}  // namespace onnxray::gpu
