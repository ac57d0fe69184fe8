#pragma once

// What a backend for a GPU supplies: memory, a queue, and a Recorder (recorder.h) that has its kernels.

#include <functional>

#include "onnxray/execution/engine.h"
#include "onnxray/gpu/operand.h"

namespace onnxray::gpu {

class Context;
class Recorder;
struct NodeSetting;

/// Device memory.
class ONNXRAY_API Buffer {
 public:
  explicit Buffer(int64_t bytes) : bytes_(bytes) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer();

  [[nodiscard]] int64_t bytes() const { return bytes_; }

 private:
  int64_t bytes_;
};

using BufferPtr = std::shared_ptr<const Buffer>;

/// Rows of equal length in a buffer. All numbers count bytes.
struct Rows {
  const Buffer& buffer;
  int64_t offset;
  int64_t pitch;
};

/// A kernel with its arguments, in the backend's own terms. Several threads may start it at once.
class ONNXRAY_API Dispatch {
 public:
  virtual ~Dispatch();
};

/// The work of one node at one set of sizes.
struct Recording {
  std::vector<std::unique_ptr<Dispatch>> dispatches;
  Sizes scratch_bytes;
};

/// Commands that are carried out in order, with the memory that one run has to itself. One thread uses it at a time.
class ONNXRAY_API Queue {
 public:
  /// Gives the memory of an operand that is not omitted.
  using Binder = std::function<BufferPtr(const Operand&)>;

  explicit Queue(Context& context) : context_(&context) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue();

  /// Makes room for the planned buffers of a graph, in place of those of the last one at that depth.
  virtual void open_arena(size_t depth, int64_t bytes, std::span<const execution::Extent> extents) = 0;
  /// `extent` is one of those, and not empty.
  [[nodiscard]] virtual BufferPtr place(size_t depth, const execution::Extent& extent) = 0;
  /// For kernels to read. It may be the tensor's own memory.
  [[nodiscard]] virtual BufferPtr upload(const Tensor& tensor) = 0;
  /// The tensor has its elements after the next `finish`.
  [[nodiscard]] virtual Tensor download(const Buffer& buffer, ElementType type, Sizes shape) = 0;
  virtual void copy(const Rows& from, const Rows& to, int64_t row_bytes, int64_t rows) = 0;

  /// At least `bytes`, with any content. It may be handed out again once the caller has let go of it.
  [[nodiscard]] BufferPtr take(int64_t bytes);
  /// `bind` is asked about inputs and outputs. `node` is named if a kernel raises a fault.
  void enqueue(const Recording& recording, const Node& node, const Binder& bind);
  /// Waits for all commands. Throws Error for the first fault that a kernel has raised, or if the device failed.
  void finish();
  /// Between runs: forgets faults, and frees the buffers that were not taken since the last call.
  void reset() noexcept;

 protected:
  virtual void start(const Dispatch& dispatch, const Binder& bind) = 0;
  /// Waits for all commands. Gives the first code that a kernel has raised, or 0.
  [[nodiscard]] virtual int32_t wait() = 0;
  /// Lets go of what a run has left, which may have ended with an error, and sets the raised code to 0.
  virtual void clear() noexcept = 0;

  /// For `start`: the code that a kernel is to raise to end the run with this message.
  [[nodiscard]] int32_t fault_code(std::string message);
  [[nodiscard]] bool watches_for_faults() const { return !faults_.empty(); }

 private:
  struct Spare {
    BufferPtr buffer;
    bool was_taken;
  };

  Context* context_;
  std::vector<Spare> spares_;
  const Node* node_ = nullptr;
  size_t pending_ = 0;
  std::vector<std::pair<const Node*, std::string>> faults_;  ///< code 1 is the first
};

/// What the shared code must know of a device and its kernels.
struct DeviceRules {
  ElementType precision;   ///< in which float tensors are stored
  int64_t alignment;       ///< of the places in an arena, in bytes
  int64_t largest_tensor;  ///< in bytes
  size_t most_inputs;      ///< of `Recorder::map`; at least 5
  bool in_place;           ///< the kernels are right if a node's result is the memory of an input
};

/// One session's use of a device. Safe to use from several threads.
class ONNXRAY_API Context : public std::enable_shared_from_this<Context> {
 public:
  explicit Context(const DeviceRules& rules) : rules_(rules) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context();

  /// Copies `content` if there is one. Throws Error if the device cannot hold it.
  [[nodiscard]] virtual BufferPtr allocate(int64_t bytes, const void* content) = 0;
  [[nodiscard]] virtual std::unique_ptr<Queue> open_queue() = 0;
  /// Makes a Recorder of the backend's class, and gives `Recorder::record(work)`.
  [[nodiscard]] virtual Recording record(const NodeSetting& node, const std::function<void(Recorder&)>& work) = 0;

  [[nodiscard]] const DeviceRules& rules() const { return rules_; }
  /// The type in which the device holds tensors of `type`.
  [[nodiscard]] ElementType stored(ElementType type) const {
    return type == ElementType::Float ? rules_.precision : type;
  }

 private:
  DeviceRules rules_;
};

/// The index of the device that `wish` names by its index, its kind, or a part of its name or of its first property. An
/// empty one stands for ONNXRAY_DEVICE, or else for any. Of several, it is the first with the highest `merit`.
/// Throws Error, with what there is, if there is none. `noun` is what to call one.
ONNXRAY_API size_t choose_device(const std::vector<Device>& devices, std::string wish, std::string_view noun,
                                 const std::function<int(size_t)>& merit);

/// Empty if it is not set.
ONNXRAY_API std::string environment_variable(const char* name);
/// Whether that variable asks for the kernels of a `cpu` or a `gpu`, as tests do; nothing if it is not set.
/// Throws Error for another word.
ONNXRAY_API std::optional<bool> asks_for_cpu_kernels(const char* variable);
/// `1.5 MiB`
ONNXRAY_API std::string mebibytes(int64_t bytes);

}  // namespace onnxray::gpu
