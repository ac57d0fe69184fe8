#include "runtime/queue.h"

#include <algorithm>
#include <array>

namespace onnxray::opencl {
namespace {

constexpr cl_int no_fault = 0;

std::array<size_t, 3> as_range(const Sizes& sizes) {
  std::array<size_t, 3> range = {1, 1, 1};
  std::copy(sizes.begin(), sizes.end(), range.begin());
  return range;
}

}  // namespace

Queue::Queue(Context& context)
    : gpu::Queue(context), context_(&context), fault_word_(context, sizeof(no_fault), &no_fault) {
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateCommandQueue(context.handle(), context.device().id, 0, &status));
  check(status, "create a command queue");
}

Queue::~Queue() { clFinish(handle_.get()); }

template <class Function, class... Arguments>
void Queue::submit(const char* action, Function function, Arguments... arguments) {
  cl_event event = nullptr;
  check(function(handle_.get(), arguments..., 0, nullptr, &event), action);
  submitted_.emplace_back(Owned<cl_event>(event), action);
}

void Queue::open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) {
  while (arenas_.size() <= depth) arenas_.emplace_back(*context_);
  arenas_[depth].prepare(bytes, extents);
}

gpu::BufferPtr Queue::upload(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  if (bytes.empty()) return take(0);
  const DeviceInfo& device = context_->device();
  if (device.shares_memory && std::ssize(bytes) <= device.largest_buffer)
    return shared_.emplace_back(std::make_shared<Buffer>(*context_, tensor));
  gpu::BufferPtr buffer = take(std::ssize(bytes));
  in_transit_.push_back(tensor);
  submit("copy a tensor to the device", clEnqueueWriteBuffer, Buffer::of(*buffer).handle(), CL_FALSE, 0U, bytes.size(),
         bytes.data());
  return buffer;
}

Tensor Queue::download(const gpu::Buffer& buffer, ElementType type, Sizes shape) {
  Tensor tensor(type, std::move(shape));
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  if (bytes.empty()) return tensor;
  in_transit_.push_back(tensor);
  submit("copy a tensor from the device", clEnqueueReadBuffer, Buffer::of(buffer).handle(), CL_FALSE, 0U, bytes.size(),
         bytes.data());
  return tensor;
}

void Queue::copy(const gpu::Rows& from, const gpu::Rows& to, int64_t row_bytes, int64_t rows) {
  if (row_bytes == 0 || rows == 0) return;
  // PoCL 3.1 crashes on such a copy from a sub-buffer.
  const auto origin = [](const gpu::Rows& side) {
    return as_range({Buffer::of(side.buffer).offset() + side.offset, 0, 0});
  };
  submit("copy a tensor on the device", clEnqueueCopyBufferRect, Buffer::of(from.buffer).whole().handle(),
         Buffer::of(to.buffer).whole().handle(), origin(from).data(), origin(to).data(),
         as_range({row_bytes, rows}).data(), from.pitch, 0U, to.pitch, 0U);
}

cl_kernel Queue::own(const std::shared_ptr<const CompiledKernel>& kernel) {
  OwnKernel& kept = kernels_[kernel.get()];
  if (kept.source.expired()) {
    cl_int status = CL_SUCCESS;
    kept.handle.reset(clCreateKernel(kernel->program.get(), kernel->entry.c_str(), &status));
    check(status, "create a kernel");
    kept.source = kernel;
  }
  return kept.handle.get();
}

void Queue::start(const gpu::Dispatch& dispatch, const Binder& bind) {
  const auto& launch = static_cast<const RecordedLaunch&>(dispatch);
  cl_kernel kernel = own(launch.kernel);
  std::vector<gpu::BufferPtr> copies;
  // A user's kernel may read whole vectors, which the host's memory need not be aligned for.
  const auto memory_of = [&](const Operand& operand) {
    const Buffer& buffer = Buffer::of(*bind(operand));
    if (!launch.kernel->is_users || buffer.is_aligned()) return buffer.handle();
    const gpu::Buffer& aligned = *copies.emplace_back(take(buffer.bytes()));
    copy({buffer, 0, buffer.bytes()}, {aligned, 0, buffer.bytes()}, buffer.bytes(), 1);
    return Buffer::of(aligned).handle();
  };
  cl_uint position = 0;
  const auto pass = [&](const auto& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size
    const cl_int status = clSetKernelArg(kernel, position++, sizeof(value), &value);
    if (status == CL_SUCCESS) return;
    check(status, "set argument " + std::to_string(position) + " of " + in_quotes(launch.kernel->entry));
  };
  for (const Argument& argument : launch.arguments) {
    if (const auto* operand = std::get_if<Operand>(&argument.value)) pass(*operand ? memory_of(*operand) : nullptr);
    if (const auto* integer = std::get_if<int64_t>(&argument.value)) pass(*integer);
    if (const auto* real = std::get_if<float>(&argument.value)) pass(*real);
    if (const auto* fault = std::get_if<Fault>(&argument.value)) {
      pass(fault_word_.handle());
      pass(fault_code(fault->message));
    }
  }
  start_in_pieces(kernel, launch);
}

void Queue::start_in_pieces(cl_kernel kernel, const RecordedLaunch& launch) {
  const size_t piece = launch.origin == 0 ? std::numeric_limits<size_t>::max() : 1 << 15;
  const std::array<size_t, 3> items = as_range(launch.items);
  for (std::array<size_t, 3> first = {}; first[2] < items[2];) {
    std::array<size_t, 3> offset = {};
    std::array<size_t, 3> count = {};
    for (size_t axis = 0; axis < 3; ++axis) {
      offset[axis] = first[axis] + launch.origin;
      count[axis] = std::min(piece, items[axis] - first[axis]);
    }
    submit("run a kernel to its end", clEnqueueNDRangeKernel, kernel, launch.items.size(), offset.data(), count.data(),
           launch.group.empty() ? nullptr : as_range(launch.group).data());
    for (size_t axis = 0; (first[axis] += count[axis]) == items[axis] && axis < 2; ++axis) first[axis] = 0;
  }
}

int32_t Queue::wait() {
  cl_int code = no_fault;
  if (watches_for_faults()) {
    check(
        clEnqueueReadBuffer(handle_.get(), fault_word_.handle(), CL_TRUE, 0, sizeof(code), &code, 0, nullptr, nullptr),
        "finish the run");
  }
  check(clFinish(handle_.get()), "finish the run");
  // Only its event is sure to tell that a command was ended abnormally.
  for (const auto& [event, action] : submitted_) {
    cl_int outcome = CL_COMPLETE;
    check(clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(outcome), &outcome, nullptr),
          "finish the run");
    if (outcome < 0) check(outcome, action);
  }
  submitted_.clear();
  in_transit_.clear();
  std::erase_if(shared_, [](const BufferPtr& buffer) { return buffer.use_count() == 1; });
  return code;
}

void Queue::clear() noexcept {
  if (watches_for_faults()) {
    clEnqueueWriteBuffer(handle_.get(), fault_word_.handle(), CL_FALSE, 0, sizeof(no_fault), &no_fault, 0, nullptr,
                         nullptr);
  }
  clFinish(handle_.get());
  submitted_.clear();
  in_transit_.clear();
  shared_.clear();
  std::erase_if(kernels_, [](const auto& kept) { return kept.second.source.expired(); });
}

}  // namespace onnxray::opencl
