#include "runtime/device.h"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <sstream>

#include "runtime/adapters.h"

namespace onnxray::webgpu {
namespace {

/// Why each device that exists was lost, if it was. A report may come when its device is gone.
struct Losses {
  std::mutex lock;
  std::map<uintptr_t, std::optional<std::string>> by_key;
  uintptr_t last_key = 0;
};

Losses& losses() {
  static auto* all = new Losses;  // a static session may end after it
  return *all;
}

uintptr_t watch_for_loss() {
  const std::lock_guard guard(losses().lock);
  return losses().by_key.try_emplace(++losses().last_key).first->first;
}

std::optional<std::string> loss_of(uintptr_t key) {
  const std::lock_guard guard(losses().lock);
  return losses().by_key.at(key);
}

Error with_lines(std::string message, const std::string& details) {
  Diagnostic problem{"", std::move(message)};
  std::istringstream lines(details);
  for (std::string line; std::getline(lines, line);) {
    if (line.find_first_not_of(' ') != std::string::npos) problem.notes.push_back(line);
  }
  return Error(problem);
}

int64_t rounded_up(int64_t bytes, int64_t unit) { return gpu::parts_of(bytes, unit) * unit; }

}  // namespace

void report_loss(uintptr_t key, std::string message) {
  const std::lock_guard guard(losses().lock);
  if (const auto found = losses().by_key.find(key); found != losses().by_key.end()) found->second = std::move(message);
}

Buffer::Buffer(std::shared_ptr<LogicalDevice> device, int64_t bytes, Use use, const void* content)
    : gpu::Buffer(rounded_up(std::max<int64_t>(bytes, 1), 16)), device_(std::move(device)) {
  const Adapter& adapter = device_->adapter();
  if (bytes > largest_binding(adapter)) {
    throw Error(fmt::format("out of device memory: a tensor takes {}, and {} allows at most {} in one buffer",
                            gpu::mebibytes(bytes), in_quotes(adapter.name), gpu::mebibytes(largest_binding(adapter))));
  }
  WGPUBufferDescriptor descriptor{};
  descriptor.size = this->bytes();
  descriptor.usage =
      WGPUBufferUsage_CopyDst | (use == Use::Readback ? WGPUBufferUsage_MapRead : WGPUBufferUsage_Storage);
  if (use != Use::Readback) descriptor.usage |= use == Use::Tensor ? WGPUBufferUsage_CopySrc : WGPUBufferUsage_Uniform;

  const std::lock_guard guard(device_->lock_);
  device_->require_health();
  serial_ = ++device_->buffers_made_;
  const auto make = [&] {
    handle_.reset(wgpuDeviceCreateBuffer(device_->handle_.get(), &descriptor));
    if (content != nullptr) device_->write(*this, {static_cast<const std::byte*>(content), static_cast<size_t>(bytes)});
  };
  // The verdict on a small one is not worth a wait, and comes with that on the run.
  if (bytes < (1 << 20)) {
    make();
  } else if (const auto [memory, other] = device_->attempt(make); memory.failed || other.failed) {
    throw with_lines(
        fmt::format("out of device memory: {} has no room for {} more", in_quotes(adapter.name), gpu::mebibytes(bytes)),
        memory.failed ? memory.message : other.message);
  }
}

Buffer::~Buffer() {
  const std::lock_guard guard(device_->lock_);
  if (batch_ == device_->batch_) device_->retired_.push_back(std::move(handle_));
  handle_.reset();
}

LogicalDevice::LogicalDevice(Adapter adapter)
    : adapter_(std::move(adapter)),
      key_(watch_for_loss()),
      handle_(open_device(adapter_, key_)),
      queue_(wgpuDeviceGetQueue(handle_.get())) {
  open_scopes();
}

LogicalDevice::~LogicalDevice() {
  end_pass();
  const std::lock_guard guard(losses().lock);
  losses().by_key.erase(key_);
}

void LogicalDevice::open_scopes() {
  wgpuDevicePushErrorScope(handle_.get(), WGPUErrorFilter_Validation);
  wgpuDevicePushErrorScope(handle_.get(), WGPUErrorFilter_OutOfMemory);
}

void LogicalDevice::close_scopes(Verdict& verdict) {
  for (Answer& answer : verdict) pop_error_scope(handle_.get(), answer);
  for (const Answer& answer : verdict) {
    await(handle_.get(), answer);
    // wgpu-native tells of some losses only so.
    if (answer.message.find("device is lost") != std::string::npos) report_loss(key_, answer.message);
  }
}

LogicalDevice::Verdict LogicalDevice::attempt(const std::function<void()>& work) {
  Verdict verdict;
  open_scopes();
  work();
  close_scopes(verdict);
  require_health();
  return verdict;
}

void LogicalDevice::check(std::span<const Answer> also) {
  Verdict verdict;
  close_scopes(verdict);
  open_scopes();
  for (const Answer& answer : also) await(handle_.get(), answer);
  const std::string name = in_quotes(adapter_.name);
  if (verdict[0].failed) {
    failure_ = with_lines("out of device memory on " + name, verdict[0].message);
  } else if (verdict[1].failed) {
    failure_ = with_lines(name + " has refused a command", verdict[1].message);
  } else if (std::ranges::any_of(also, &Answer::failed) && !loss_of(key_)) {
    report_loss(key_, "its results cannot be read");
  }
  require_health();
}

void LogicalDevice::require_health() {
  if (const std::optional<std::string> reason = loss_of(key_))
    failure_ = with_lines("the WebGPU device " + in_quotes(adapter_.name) + " was lost", *reason);
  if (failure_) throw failure_->with_note("this session cannot run again; a new one gets a new device");
}

Pipeline LogicalDevice::compile(const std::string& source, std::span<const WGPUBufferBindingType> types,
                                std::string_view name) {
  std::vector<WGPUBindGroupLayoutEntry> entries(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    entries[i].binding = i;
    entries[i].visibility = WGPUShaderStage_Compute;
    entries[i].buffer.type = types[i];
  }
  const std::lock_guard guard(lock_);
  Pipeline made;
  const Verdict verdict = attempt([&] {
    WGPUBindGroupLayoutDescriptor group{};
    group.entryCount = entries.size();
    group.entries = entries.data();
    made.layout.reset(wgpuDeviceCreateBindGroupLayout(handle_.get(), &group));
    WGPUBindGroupLayout only = made.layout.get();
    WGPUPipelineLayoutDescriptor groups{};
    groups.bindGroupLayoutCount = 1;
    groups.bindGroupLayouts = &only;
    const Owned<WGPUPipelineLayout> layout(wgpuDeviceCreatePipelineLayout(handle_.get(), &groups));
    const Owned<WGPUShaderModule> shader = create_shader(handle_.get(), source);
    WGPUComputePipelineDescriptor descriptor{};
    descriptor.layout = layout.get();
    descriptor.compute.module = shader.get();
    set_entry_point(descriptor);
    made.handle.reset(wgpuDeviceCreateComputePipeline(handle_.get(), &descriptor));
  });
  for (const Answer& answer : verdict) {
    if (answer.failed) throw with_lines("the WGSL kernel " + in_quotes(name) + " does not compile", answer.message);
  }
  return made;
}

void LogicalDevice::write(const Buffer& buffer, std::span<const std::byte> bytes) {
  const std::lock_guard guard(lock_);
  // A write overtakes the commands that are not yet submitted.
  if (buffer.batch_ == batch_) submit();
  const size_t whole = bytes.size() / 4 * 4;
  if (whole > 0) wgpuQueueWriteBuffer(queue_.get(), buffer.handle_.get(), 0, bytes.data(), whole);
  if (whole < bytes.size()) {
    std::array<std::byte, 4> rest{};
    std::ranges::copy(bytes.subspan(whole), rest.begin());
    wgpuQueueWriteBuffer(queue_.get(), buffer.handle_.get(), whole, rest.data(), rest.size());
  }
  buffer.batch_ = batch_;
}

WGPUCommandEncoder LogicalDevice::encoder() {
  // The device starts on a batch while the host prepares the next.
  constexpr size_t most_commands = 32;
  if (commands_++ >= most_commands) submit();
  if (!encoder_) encoder_.reset(wgpuDeviceCreateCommandEncoder(handle_.get(), nullptr));
  return encoder_.get();
}

void LogicalDevice::end_pass() {
  if (pass_) wgpuComputePassEncoderEnd(pass_.get());
  pass_.reset();
}

void LogicalDevice::submit() {
  end_pass();
  const Owned<WGPUCommandBuffer> commands(encoder_ ? wgpuCommandEncoderFinish(encoder_.get(), nullptr) : nullptr);
  encoder_.reset();
  commands_ = 0;
  // wgpu-native ends the process when it is given commands that have failed.
  if (checks_at_once) check();
  WGPUCommandBuffer only = commands.get();
  wgpuQueueSubmit(queue_.get(), commands ? 1 : 0, &only);
  ++batch_;
  retired_.clear();
}

void LogicalDevice::copy(const Binding& from, const Binding& to) {
  const std::lock_guard guard(lock_);
  WGPUCommandEncoder commands = encoder();
  end_pass();
  wgpuCommandEncoderCopyBufferToBuffer(commands, from.buffer->handle_.get(), from.offset, to.buffer->handle_.get(),
                                       to.offset, from.bytes);
  from.buffer->batch_ = to.buffer->batch_ = batch_;
}

void LogicalDevice::dispatch(const Pipeline& pipeline, std::span<const Binding> bindings, KeptGroup& kept,
                             std::array<uint32_t, 2> groups) {
  const std::lock_guard guard(lock_);
  const auto serial_of = [](const Binding& binding) { return binding.buffer->serial_; };
  if (!std::ranges::equal(kept.serials, bindings, {}, {}, serial_of)) {
    std::vector<WGPUBindGroupEntry> entries(bindings.size());
    kept.serials.clear();
    for (size_t i = 0; i < bindings.size(); ++i) {
      entries[i].binding = i;
      entries[i].buffer = bindings[i].buffer->handle_.get();
      entries[i].offset = bindings[i].offset;
      entries[i].size = bindings[i].bytes;
      kept.serials.push_back(serial_of(bindings[i]));
    }
    WGPUBindGroupDescriptor descriptor{};
    descriptor.layout = pipeline.layout.get();
    descriptor.entryCount = entries.size();
    descriptor.entries = entries.data();
    kept.handle.reset(wgpuDeviceCreateBindGroup(handle_.get(), &descriptor));
  }
  WGPUCommandEncoder commands = encoder();
  if (!pass_) pass_.reset(wgpuCommandEncoderBeginComputePass(commands, nullptr));
  wgpuComputePassEncoderSetPipeline(pass_.get(), pipeline.handle.get());
  wgpuComputePassEncoderSetBindGroup(pass_.get(), 0, kept.handle.get(), 0, nullptr);
  wgpuComputePassEncoderDispatchWorkgroups(pass_.get(), groups[0], groups[1], 1);
  for (const Binding& binding : bindings) binding.buffer->batch_ = batch_;
}

void LogicalDevice::read(std::span<Readback> readbacks) {
  const std::lock_guard guard(lock_);
  require_health();
  submit();
  const auto mapped_bytes = [](const Readback& own) { return rounded_up(std::ssize(own.tensor.bytes()), 4); };
  std::vector<Answer> answers(readbacks.size());
  for (size_t i = 0; i < readbacks.size(); ++i)
    map_for_reading(readbacks[i].buffer->handle_.get(), mapped_bytes(readbacks[i]), answers[i]);
  check(answers);
  for (Readback& own : readbacks) {
    WGPUBuffer buffer = own.buffer->handle_.get();
    const std::span<std::byte> bytes = own.tensor.mutable_bytes();
    const void* content = wgpuBufferGetConstMappedRange(buffer, 0, mapped_bytes(own));
    if (content != nullptr) std::memcpy(bytes.data(), content, bytes.size());
    if (content == nullptr) report_loss(key_, "its results cannot be read");
    wgpuBufferUnmap(buffer);
  }
  require_health();
}

}  // namespace onnxray::webgpu
