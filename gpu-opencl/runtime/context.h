#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "runtime/binary_cache.h"
#include "runtime/devices.h"

namespace onnxray::opencl {

class Context;

/// Device memory: an allocation, or a part of one.
class Buffer final : public gpu::Buffer {
 public:
  /// Copies `content` if there is one. Throws Error if the device cannot hold it.
  Buffer(Context& context, int64_t bytes, const void* content = nullptr);
  /// The tensor's own elements, for kernels to read. The buffer must outlive the commands that use it.
  Buffer(const Context& context, const Tensor& tensor);
  /// `offset` is a multiple of the device's alignment.
  Buffer(std::shared_ptr<const Buffer> whole, int64_t offset, int64_t bytes);
  ~Buffer() override;

  static const Buffer& of(const gpu::Buffer& buffer) { return static_cast<const Buffer&>(buffer); }

  [[nodiscard]] cl_mem handle() const { return handle_.get(); }
  /// The allocation that it lies in, and where.
  [[nodiscard]] const Buffer& whole() const { return whole_ ? *whole_ : *this; }
  [[nodiscard]] int64_t offset() const { return offset_; }
  /// As the device aligns its own memory. Only a tensor's elements may not be.
  [[nodiscard]] bool is_aligned() const { return is_aligned_; }

 private:
  Context* context_ = nullptr;
  std::shared_ptr<const Buffer> whole_;
  std::optional<Tensor> shared_;
  int64_t offset_ = 0;
  bool is_aligned_ = true;
  Owned<cl_mem> handle_;
};

using BufferPtr = std::shared_ptr<const Buffer>;

/// A parameter of a kernel, as its source declares it.
struct KernelParameter {
  std::string name;
  std::string type;  ///< such as `float*`
  bool is_read_only;
};

/// A function of a program that has been built.
struct CompiledKernel {
  Owned<cl_program> program;
  std::string entry;
  bool is_users = false;
  int64_t largest_group = 0;
  size_t parameters = 0;
  std::vector<KernelParameter> declared = {};  ///< only of a user's kernel, and if the driver tells
  mutable std::atomic<bool> was_launched = false;
};

class Context final : public gpu::Context {
 public:
  /// `precision` is the type in which float tensors are stored.
  Context(DeviceInfo device, ElementType precision);

  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  [[nodiscard]] cl_context handle() const { return handle_.get(); }

  gpu::BufferPtr allocate(int64_t bytes, const void* content) override;
  std::unique_ptr<gpu::Queue> open_queue() override;
  gpu::Recording record(const gpu::NodeSetting& node, const std::function<void(gpu::Recorder&)>& work) override;

  /// A user's kernel: from memory, from disk, or from the compiler. Throws Error with the compiler's log.
  [[nodiscard]] std::shared_ptr<const CompiledKernel> kernel(const std::string& source, const std::string& entry);
  /// The same for a kernel of kernels/`file`, with these macros.
  [[nodiscard]] std::shared_ptr<const CompiledKernel> built_in_kernel(const std::string& file, const std::string& entry,
                                                                      const std::string& macros);

 private:
  friend Buffer;

  [[nodiscard]] Owned<cl_program> build(const std::string& source, const std::string& entry, bool describes);
  [[nodiscard]] std::shared_ptr<const CompiledKernel> compile(const std::string& source, const std::string& entry,
                                                              bool describes);

  DeviceInfo device_;
  Owned<cl_context> handle_;
  std::atomic<int64_t> allocated_ = 0;
  std::mutex kernels_lock_;
  std::unordered_map<std::string, std::shared_ptr<const CompiledKernel>> users_kernels_;
  std::unordered_map<std::string, std::shared_ptr<const CompiledKernel>> built_in_kernels_;
  BinaryCache binaries_;
};

}  // namespace onnxray::opencl
