#pragma once

// For a backend that runs a model node by node. It gives an Engine, which says how it runs each node, and `load` does
// the rest: shape arithmetic, memory, subgraphs and calls, copies between host and device, and falling back.
//
//   once, or for each form of the model     Compiler::rewrite, the analysis into a Program, Engine::step_for
//   for each new set of input sizes         shapes and places are worked out; only the latest few sets are kept
//   for each run                            Engine::open_run, and each Step::run
//
// The first form takes the defaults of inputs as constants, and axes of one name as one size. Another is compiled when
// a run does not fit it: one that overrides a default, gives a name two sizes, or reveals an input's rank.

#include "onnxray/backend.h"
#include "onnxray/execution/program.h"

namespace onnxray::execution {

/// A step met another shape than was proved. A proof rests on what all nodes require, so the run was bound to fail.
class ONNXRAY_API UnplannedShape : public Disagreement {
 public:
  using Disagreement::Disagreement;
};

/// A tensor during a run. An omitted one has no data.
struct Slot {
  std::byte* data = nullptr;  ///< null on a device
  std::span<const int64_t> shape = {};
  int64_t size = 0;
  const DeviceMemory* device = nullptr;
  ElementType type = ElementType::Unknown;
  /// 0 if it is dense, as it is unless the step lists it in its `caches`. Otherwise the elements from the start of one
  /// line along the cache's axis to the start of the next.
  int64_t pitch = 0;

  template <class T = float> [[nodiscard]] T* as() const { return reinterpret_cast<T*>(data); }
  /// The product of the extents from `first` up to, but without, `end`.
  [[nodiscard]] int64_t count(size_t first, size_t end = ~size_t{0}) const {
    int64_t product = 1;
    for (size_t axis = first; axis < end && axis < shape.size(); ++axis) product *= shape[axis];
    return product;
  }
};

/// A buffer's place in the arena of its graph.
struct Extent {
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// Where one run keeps its tensors. Each graph that is running has an arena; `depth` counts the graphs around it.
class ONNXRAY_API RunMemory {
 public:
  virtual ~RunMemory() = default;

  /// Makes room for a graph, in place of the last one at that depth. Returns the arena's start, or null on a device.
  virtual std::byte* open_arena(size_t depth, int64_t bytes, std::span<const Extent> extents) = 0;
  /// With any content; at `place` if there is one and it fits, and otherwise in memory of its own.
  virtual Tensor allocate(ElementType type, Sizes shape, size_t depth, const Extent* place) = 0;
  /// Whether it lies in an arena at that depth or further in.
  [[nodiscard]] virtual bool is_in_arena(const Tensor& tensor, size_t depth) const = 0;
  /// What stands for a host tensor in this memory. A device copies it when a step first needs it.
  virtual Tensor adopt(Tensor tensor) { return tensor; }
  /// The same for a constant, which a device keeps from run to run. Absent to have it adopted.
  virtual std::optional<Tensor> constant(const Value& /*value*/) { return std::nullopt; }
  /// A host tensor with these elements, which the caller may keep and change. They may arrive only with `wait`.
  virtual Tensor result(const Tensor& tensor) = 0;
  /// The same for state, which outlives the run and is never changed. A later run will `adopt` it.
  virtual Tensor keep(const Tensor& tensor) { return result(tensor); }
  /// Returns once all work is done. Throws Error if some of it failed.
  virtual void wait() {}
};

/// One run of a step. The operator's shape rule holds, the outputs have memory, and not all of them are empty.
struct Call {
  struct Cache {
    std::mutex lock;
    std::shared_ptr<const void> content;
  };

  const Slot* frame;
  std::span<const uint32_t> inputs;
  std::span<const uint32_t> outputs;
  RunMemory& memory;
  Cache* cache;  ///< null where the node's shapes depend on data

  [[nodiscard]] const Slot& input(size_t index) const { return frame[index < inputs.size() ? inputs[index] : 0]; }
  [[nodiscard]] const Slot& output(size_t index = 0) const {
    return frame[index < outputs.size() ? outputs[index] : 0];
  }
  /// What `make` gives, kept for the later calls that have the same shapes and the same inputs that are not Data.
  template <class Make> [[nodiscard]] auto for_these_sizes(const Make& make) const {
    using Made = const std::invoke_result_t<Make>;
    if (cache == nullptr) return std::make_shared<Made>(make());
    const std::lock_guard guard(cache->lock);
    if (!cache->content) cache->content = std::make_shared<Made>(make());
    return std::static_pointer_cast<Made>(cache->content);
  }
};

/// A node as a backend runs it. By default a view shares its input's memory, and the reference kernel does all else.
struct Step {
  /// Is called from several threads at once. All of the node's inputs and outputs must be tensors of numbers.
  std::function<void(const Call&)> run = {};
  /// The condition that the node does not meet. With `SessionOptions::fallback` the `cpu` backend runs it.
  std::optional<std::string> refusal = {};
  /// By position, the constants that the step has a copy of. `run` finds them omitted.
  std::vector<bool> packed_inputs = {};
  /// The inputs that `run` can write output 0 over, as far as the operator allows that.
  Positions overwrites = {};
  /// Otherwise the reference kernel runs when an input is empty.
  bool accepts_empty_inputs = true;

  /// An input that `run` can read with room to grow along `axis`, and the output that extends it there, if any.
  /// In a Stream on the host such an output has a pitch, and the input's elements are in it already.
  struct Growth {
    size_t input;
    size_t axis;
    std::optional<size_t> output = {};
  };
  std::vector<Growth> caches = {};
  /// If the inputs decide that: whether this call leaves the caches' old elements as they are.
  std::function<bool(const Call&)> only_appends = {};
};

/// A backend's part in running one program, which outlives it. By default it has no steps, and uses host memory.
class ONNXRAY_API Engine {
 public:
  virtual ~Engine() = default;

  /// Is asked once about each node of any graph that computes Data and has a definition, for `check` as for a session.
  [[nodiscard]] virtual Step step_for(const Node& /*node*/) { return {}; }
  /// A device's memory for one run; null for the host's. Is called from several threads at once.
  [[nodiscard]] virtual std::unique_ptr<RunMemory> open_run() { return nullptr; }
  /// Whether `open_run` gives one. The results of reference kernels then get no place in an arena.
  [[nodiscard]] virtual bool has_device() const { return false; }
  /// The type in which tensors of `type` are held.
  [[nodiscard]] virtual ElementType stored(ElementType type) const { return type; }
  /// Offsets in an arena are multiples of this.
  [[nodiscard]] virtual int64_t alignment() const { return 64; }
};

struct Compiler {
  /// Fuses and lowers, if wanted. Inputs and outputs keep their order. The arena is planned for the result, so fuse
  /// here and not later, into operators that the backend's plugin defines with a shape rule and traits.
  std::function<void(Model&, const AnalysisSettings&)> rewrite = {};
  std::function<std::unique_ptr<Engine>(const Program&)> engine = {};
};

/// What a backend's `load` function returns. It adds the refusals and warnings to `context`.
ONNXRAY_API std::unique_ptr<Executable> load(BackendContext& context, Compiler compiler);

}  // namespace onnxray::execution
