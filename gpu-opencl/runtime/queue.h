#pragma once

#include "runtime/arena.h"

namespace onnxray::opencl {

struct RecordedLaunch final : gpu::Dispatch {
  RecordedLaunch(std::shared_ptr<const CompiledKernel> compiled, std::vector<Argument> given, Sizes all, Sizes together,
                 int64_t offset)
      : kernel(std::move(compiled)),
        arguments(std::move(given)),
        items(std::move(all)),
        group(std::move(together)),
        origin(offset) {}

  std::shared_ptr<const CompiledKernel> kernel;
  std::vector<Argument> arguments;  ///< tables become operands
  Sizes items;
  Sizes group;
  /// The global offset on each axis. If it is not 0, the launch is made in pieces; see kernels/prelude.cl.
  int64_t origin;
};

/// An in-order command queue, with the kernel objects that only one thread may use.
class Queue final : public gpu::Queue {
 public:
  explicit Queue(Context& context);
  ~Queue() override;

  void open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) override;
  gpu::BufferPtr place(size_t depth, const execution::Extent& extent) override { return arenas_[depth].part(extent); }
  gpu::BufferPtr upload(const Tensor& tensor) override;
  Tensor download(const gpu::Buffer& buffer, ElementType type, Sizes shape) override;
  void copy(const gpu::Rows& from, const gpu::Rows& to, int64_t row_bytes, int64_t rows) override;

 private:
  struct OwnKernel {
    std::weak_ptr<const CompiledKernel> source;
    Owned<cl_kernel> handle;
  };

  void start(const gpu::Dispatch& dispatch, const Binder& bind) override;
  int32_t wait() override;
  void clear() noexcept override;

  /// Calls one of the clEnqueue functions, with what it takes between the queue and the events.
  template <class Function, class... Arguments>
  void submit(const char* action, Function function, Arguments... arguments);
  [[nodiscard]] cl_kernel own(const std::shared_ptr<const CompiledKernel>& kernel);
  void start_in_pieces(cl_kernel kernel, const RecordedLaunch& launch);

  Context* context_;
  Owned<cl_command_queue> handle_;
  std::unordered_map<const CompiledKernel*, OwnKernel> kernels_;
  std::vector<Arena> arenas_;  ///< by depth
  std::vector<Tensor> in_transit_;
  std::vector<BufferPtr> shared_;  ///< host memory that commands may yet read
  /// The commands since the last wait, and what each is to do.
  std::vector<std::pair<Owned<cl_event>, const char*>> submitted_;
  Buffer fault_word_;
};

}  // namespace onnxray::opencl
