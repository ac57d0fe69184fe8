#include "runtime/queue.h"

#include "runtime/kernel_call.h"

namespace onnxray::webgpu {

Queue::Queue(Context& context) : gpu::Queue(context), context_(context) {}

void Queue::open_arena(size_t depth, int64_t /*bytes*/, std::span<const execution::Extent> extents) {
  if (arenas_.size() <= depth) arenas_.resize(depth + 1);
  arenas_[depth].prepare(context_, extents);
}

gpu::BufferPtr Queue::upload(const Tensor& tensor) {
  gpu::BufferPtr buffer = take(std::ssize(tensor.bytes()));
  context_.device()->write(Buffer::of(*buffer), tensor.bytes());
  return buffer;
}

Tensor Queue::download(const gpu::Buffer& buffer, ElementType type, Sizes shape) {
  Tensor tensor(type, std::move(shape));
  const int64_t bytes = gpu::parts_of(std::ssize(tensor.bytes()), 4) * 4;
  if (bytes == 0) return tensor;
  if (staging_.size() == readbacks_.size()) staging_.emplace_back();
  std::shared_ptr<const Buffer>& staging = staging_[readbacks_.size()];
  if (!staging || staging->bytes() < bytes)
    staging = std::make_shared<Buffer>(context_.device(), bytes, Buffer::Use::Readback);
  context_.device()->copy({&Buffer::of(buffer), 0, bytes}, {staging.get(), 0, bytes});
  readbacks_.push_back({staging, tensor});
  return tensor;
}

void Queue::copy(const gpu::Rows& from, const gpu::Rows& to, int64_t row_bytes, int64_t rows) {
  if (row_bytes == 0 || rows == 0) return;
  const int64_t unit = (from.offset | from.pitch | to.offset | to.pitch | row_bytes) % 4 == 0 ? 4 : 1;
  if (unit == 4 && rows == 1) {
    return context_.device()->copy({&Buffer::of(from.buffer), from.offset, row_bytes},
                                   {&Buffer::of(to.buffer), to.offset, row_bytes});
  }
  const auto view = [&](const gpu::Rows& side) {
    const gpu::BufferPtr borrowed(gpu::BufferPtr(), &side.buffer);
    return View{{unit == 4 ? ElementType::UInt32 : ElementType::UInt8, {}, Operand::Home::Own, 0, borrowed},
                {side.pitch / unit, 1},
                side.offset / unit};
  };
  start(*copying(KernelCall(context_, "copy.wgsl"), {rows, row_bytes / unit}, view(from), view(to)).compiled(),
        [](const Operand& operand) { return operand.buffer; });
}

void Queue::start(const gpu::Dispatch& dispatch, const Binder& bind) {
  const auto& own = static_cast<const Dispatch&>(dispatch);
  const auto whole = [](const gpu::BufferPtr& buffer) { return Binding{&Buffer::of(*buffer), 0, buffer->bytes()}; };
  std::vector<Binding> bindings = {{own.arguments.get(), 0, own.table_offset},
                                   {own.arguments.get(), own.table_offset, own.arguments->bytes() - own.table_offset}};
  for (const Operand& operand : own.operands) bindings.push_back(whole(bind(operand)));
  if (!own.faults.empty()) {
    if (!fault_word_) fault_word_ = context_.allocate(sizeof(int32_t), nullptr);
    bindings.push_back(whole(fault_word_));
    for (const auto& [mark, message] : own.faults) fault_codes_[mark] = fault_code(message);
  }
  context_.device()->dispatch(*own.pipeline, bindings, own.kept, own.groups);
}

// Only a readback tells that the commands before it are done, so there always is one.
int32_t Queue::wait() {
  if (!fault_word_) fault_word_ = context_.allocate(sizeof(int32_t), nullptr);
  const Tensor mark = download(*fault_word_, ElementType::Int32, {});
  context_.device()->read(readbacks_);
  readbacks_.clear();
  if (const int32_t raised = mark.data<int32_t>()[0]; raised != 0) return fault_codes_.at(raised);
  fault_codes_.clear();
  return 0;
}

void Queue::clear() noexcept {
  if (!fault_codes_.empty()) fault_word_.reset();
  fault_codes_.clear();
  readbacks_.clear();
}

}  // namespace onnxray::webgpu
