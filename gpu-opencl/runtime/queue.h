#pragma once

#include "runtime/recording.h"

namespace onnxray::opencl {

/// Rows of equal length in a buffer. All numbers count bytes.
struct Rows {
  const Buffer& buffer;
  int64_t offset;
  int64_t pitch;
};

/// An in-order command queue with what only one thread may use: kernel objects, and buffers for reuse.
class Queue {
 public:
  /// Gives the memory of an input or output.
  using Binder = std::function<BufferPtr(const Operand&)>;

  explicit Queue(Context& context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  /// At least `bytes`, with any content. It may be handed out again once the caller has let go of it.
  [[nodiscard]] BufferPtr take(int64_t bytes);
  /// For kernels to read. It may be the tensor's own memory.
  [[nodiscard]] BufferPtr upload(const Tensor& tensor);
  /// The tensor has its elements after the next `finish`.
  [[nodiscard]] Tensor download(const Buffer& buffer, ElementType type, Sizes shape);
  void copy(const Rows& from, const Rows& to, int64_t row_bytes, int64_t rows);
  /// `node` is named if a kernel raises a fault.
  void enqueue(const Recording& recording, const Node& node, const Binder& bind);
  /// Waits for all commands. Throws Error for the first fault that a kernel has raised, or if the device gave one up.
  void finish();
  /// Between runs: waits, forgets faults, and frees the buffers that were not taken since the last call.
  void reset() noexcept;

 private:
  struct Spare {
    BufferPtr buffer;
    bool was_taken;
  };
  struct OwnKernel {
    std::weak_ptr<const CompiledKernel> source;
    Owned<cl_kernel> handle;
  };

  [[nodiscard]] cl_kernel own(const std::shared_ptr<const CompiledKernel>& kernel);
  void start(cl_kernel kernel, const RecordedLaunch& launch);
  [[nodiscard]] cl_int watch_for(const Fault& fault, const Node& node);

  Context* context_;
  Owned<cl_command_queue> handle_;
  std::unordered_map<const CompiledKernel*, OwnKernel> kernels_;
  std::vector<Spare> spares_;
  std::vector<Tensor> in_transit_;
  std::vector<BufferPtr> shared_;          ///< host memory that commands may yet read
  std::vector<Owned<cl_event>> launched_;  ///< since the last wait
  Buffer fault_word_;
  std::vector<std::pair<const Node*, std::string>> faults_;  ///< code 1 is the first
};

}  // namespace onnxray::opencl
