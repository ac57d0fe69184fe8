#pragma once

// A WGPUDevice, whose errors become exceptions. All is safe to use from several threads, which take turns.

#include <array>
#include <mutex>

#include "onnxray/gpu/device.h"
#include "runtime/api.h"

namespace onnxray::webgpu {

class LogicalDevice;

class Buffer final : public gpu::Buffer {
 public:
  enum class Use { Tensor, Arguments, Readback };

  /// Is rounded up to whole vectors. Copies `content` if there is one. Throws Error if the device cannot hold it.
  Buffer(std::shared_ptr<LogicalDevice> device, int64_t bytes, Use use, const void* content = nullptr);
  ~Buffer() override;

  static const Buffer& of(const gpu::Buffer& buffer) { return static_cast<const Buffer&>(buffer); }

 private:
  friend LogicalDevice;

  std::shared_ptr<LogicalDevice> device_;
  Owned<WGPUBuffer> handle_;
  uint64_t serial_ = 0;         ///< unlike an address, it never comes back
  mutable uint64_t batch_ = 0;  ///< the last one with a command that uses it
};

struct Pipeline {
  Owned<WGPUBindGroupLayout> layout;
  Owned<WGPUComputePipeline> handle;
};

/// A range of a buffer.
struct Binding {
  const Buffer* buffer;
  int64_t offset;
  int64_t bytes;
};

/// The bind group of a launch, which is kept while its buffers stay the same.
struct KeptGroup {
  std::vector<uint64_t> serials;
  Owned<WGPUBindGroup> handle;
};

/// A buffer for reading back, and where its first bytes are to go.
struct Readback {
  std::shared_ptr<const Buffer> buffer;
  Tensor tensor;
};

/// Commands are gathered into batches, and carried out in order.
class LogicalDevice {
 public:
  explicit LogicalDevice(Adapter adapter);
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;
  ~LogicalDevice();

  [[nodiscard]] const Adapter& adapter() const { return adapter_; }

  /// Binding i of group 0 is of `types[i]`. Throws Error with the compiler's messages, about the kernel `name`.
  [[nodiscard]] Pipeline compile(const std::string& source, std::span<const WGPUBufferBindingType> types,
                                 std::string_view name);
  void write(const Buffer& buffer, std::span<const std::byte> bytes);
  /// Offsets and sizes are multiples of 4.
  void copy(const Binding& from, const Binding& to);
  void dispatch(const Pipeline& pipeline, std::span<const Binding> bindings, KeptGroup& kept,
                std::array<uint32_t, 2> groups);
  /// Waits for all commands so far, and fills the tensors. Throws Error if any has failed, and so do all later calls.
  void read(std::span<Readback> readbacks);

 private:
  friend Buffer;

  /// For running out of memory, and for all else.
  using Verdict = std::array<Answer, 2>;

  void open_scopes();
  void close_scopes(Verdict& verdict);
  /// Does `work` in error scopes of its own, and waits for their verdict.
  [[nodiscard]] Verdict attempt(const std::function<void()>& work);
  /// Takes the verdict on all commands since the last call. `also` is awaited with it.
  void check(std::span<const Answer> also = {});
  void require_health();
  [[nodiscard]] WGPUCommandEncoder encoder();
  void end_pass();
  void submit();

  Adapter adapter_;
  uintptr_t key_;
  Owned<WGPUDevice> handle_;
  Owned<WGPUQueue> queue_;
  std::recursive_mutex lock_;
  Owned<WGPUCommandEncoder> encoder_;
  Owned<WGPUComputePassEncoder> pass_;
  uint64_t batch_ = 1;
  size_t commands_ = 0;  ///< in this batch
  uint64_t buffers_made_ = 0;
  std::vector<Owned<WGPUBuffer>> retired_;  ///< buffers that only this batch still needs
  std::optional<Error> failure_;
};

}  // namespace onnxray::webgpu
