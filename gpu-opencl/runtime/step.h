#pragma once

// How work is recorded as launches of OpenCL kernels. operators/trilu.cpp and kernels/trilu.cl are a small example.
//
// Kernels are OpenCL C 1.2, in kernels/*.cl. Each is compiled alone, on first use, after kernels/prelude.cl. It starts
// with `kernel` at the start of a line, and ends at the next `}` that starts a line. A file may `#include "other.cl"`.
//
// Two rules hold for all of them:
// - Each set of macros costs a compilation, so sizes are arguments. Where sizes choose among kernels, record them all,
//   each `only_if` it applies. Then a later run at other sizes compiles nothing.
// - A work item's loops take fewer than 65,535 iterations, all together: llvmpipe cuts them short there.

#include <concepts>
#include <variant>

#include "onnxray/gpu/backend.h"
#include "onnxray/gpu/formulas.h"

namespace onnxray::opencl {

using gpu::Operand, gpu::View, gpu::Walk, gpu::Types, gpu::parts_of, gpu::lines_over, gpu::with_operands;

class Context;
class StepRecorder;
struct RecordedLaunch;

/// What the main loops of a work item may take. The rest of the 65,535 is left to the loops around them, and to the
/// items beside it in a vector, which share the count. So do idle ones, which read zeros from memory.
inline constexpr int64_t most_iterations = 1 << 14;

/// What kernels may want to know about the device.
struct DeviceTraits {
  /// CPUs get few, long work items that use vector types; GPUs get many short ones, and local memory.
  bool is_cpu = false;
  int64_t compute_units = 1;
  int64_t float_lanes = 1;  ///< of a native vector
  /// If a launch turns out to allow less than it asks for, the node is recorded again with half of this.
  int64_t largest_group = 1;
  int64_t local_bytes = 0;
};

/// What ends a run if the kernel calls `FAIL()`, as for an index out of range. Its parameter is written `FAULT`.
struct Fault {
  std::string message;
};

/// For a kernel's parameter: a tensor is a `global` pointer, or null; any integer is a `long`, any real a `float`, and
/// Sizes a `global const long*`.
struct Argument {
  // NOLINTBEGIN(google-explicit-constructor): made to be written in braces
  Argument(Operand tensor) : value(std::move(tensor)) {}
  Argument(Sizes table) : value(std::move(table)) {}
  Argument(Fault fault) : value(std::move(fault)) {}
  template <std::integral T> Argument(T number) : value(static_cast<int64_t>(number)) {}
  template <std::floating_point T> Argument(T number) : value(static_cast<float>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<Operand, Sizes, Fault, int64_t, float> value;
};

/// One launch in the making. `StepRecorder::kernel` returns one.
class KernelCall {
 public:
  KernelCall(StepRecorder& step, std::string_view file, std::string_view entry)
      : step_(&step), file_(file), entry_(entry) {}

  /// For the name T, declares the stored type `T`, the type `T_value` to compute in (float for narrow floats),
  /// `load_T(pointer, index)`, `store_T(pointer, index, value)`, and the macros `T_IS_FLOAT`, `T_LOWEST`, `T_HIGHEST`.
  /// All also get `load16_T` and `store16_T`, for a float16 from any element on. `type` must be computable.
  KernelCall& type(std::string_view name, ElementType type);
  /// Declares `name` as the unsigned integer that is as wide as `type`, for kernels that only move elements.
  KernelCall& bits(std::string_view name, ElementType type);
  /// A macro. `name` may have parameters: `define("COMBINE(a, b)", "a + b")`.
  KernelCall& define(std::string_view name, std::string_view text);
  KernelCall& define(std::string_view name, int64_t number);
  /// Adds to the arguments.
  KernelCall& arguments(const std::vector<Argument>& more);
  /// Otherwise it gets no items.
  KernelCall& only_if(bool applies);
  /// Calls that cover `count` steps of a loop in order, for a kernel whose next parameters are `RANGE`. Each has as
  /// many as a work item may take, at so many iterations for each. There is at least one.
  [[nodiscard]] std::vector<KernelCall> in_ranges(int64_t count, int64_t iterations_each = 1) const;

  // Each of these records the launch. Without items, it only has the kernel compiled, if the node's sizes may change.
  // The number of items on the first axis is rounded up to whole work-groups, so the kernel must return for those
  // beyond it. A launch may be made in pieces, so it cannot ask for the number of items.

  /// For work items that are short, such as one element each.
  void over_elements(Sizes items);
  /// For long ones, such as a row each. On a CPU each is a work-group of its own.
  void over_tasks(Sizes items);
  /// With this work-group, of at most `DeviceTraits::largest_group` items. Each axis is rounded up.
  void over_groups(Sizes items, Sizes group);

 private:
  StepRecorder* step_;
  std::string file_;
  std::string entry_;
  std::string preamble_;
  std::vector<Argument> arguments_;
  bool applies_ = true;
};

/// The kernels that the shared operators need, and the means to record others.
class StepRecorder final : public gpu::Recorder {
 public:
  StepRecorder(const gpu::NodeSetting& node, Context& context, const DeviceTraits& device)
      : Recorder(node), context_(context), device_(device) {}

  [[nodiscard]] const DeviceTraits& device() const { return device_; }

  /// The kernel `entry` of kernels/`file`.
  [[nodiscard]] KernelCall kernel(std::string_view file, std::string_view entry) { return {*this, file, entry}; }
  /// Whether that parameter is known to point to `const`.
  [[nodiscard]] bool only_reads(const std::string& source, const std::string& entry, size_t parameter) const;
  /// Records a launch of any source. An empty `group` leaves it to the driver. It fails unless each argument suits the
  /// type of its parameter.
  void launch(const std::string& source, const std::string& entry, const std::vector<Argument>& arguments, Sizes items,
              Sizes group);

  void copy(const Sizes& shape, const View& from, const View& to) override;
  void copy_permuted(const Sizes& shape, const View& from, const View& to) override;
  void remap(const Operand& x, const Sizes& table, const Operand& y, const Operand& filler) override;
  void compute(const Sizes& shape, const View& to, const gpu::Formula& formula) override;
  void map(const std::vector<std::string>& formulas, const std::vector<Operand>& inputs,
           const Operand& result) override;
  void fold(const Operand& x, const ops::AxisSplit& lines, const gpu::Fold& fold, const Operand& y) override;
  void softmax(const Operand& x, const ops::AxisSplit& lines, gpu::SoftmaxKind kind, const Operand& y) override;
  gpu::Moments moments(const Operand& x, const ops::AxisSplit& lines) override;
  void normalize_layers(const gpu::LayerNorm& norm) override;
  void find_extremes(const Operand& x, const ops::AxisSplit& lines, bool largest, bool last, const Operand& y) override;
  void accumulate(const Operand& x, const ops::AxisSplit& lines, gpu::Accumulation how, const Operand& y) override;
  void gather(const Operand& data, const gpu::Blocks& blocks, const Operand& y) override;
  void scatter(const Operand& updates, const gpu::Blocks& blocks, size_t ordered_axis, bool may_race,
               std::string_view combine, const Operand& y) override;
  void pool(const gpu::Pooling& pooling) override;
  void interpolate(const Operand& x, size_t axis, const ops::ResizeTaps& taps, const Operand& y) override;
  Operand stage(const gpu::Staging& staging) override;
  Operand stage_bytes(const gpu::Staging& staging, int64_t groups, const Operand& zero) override;
  void multiply_tiles(const gpu::Tiling& tiling, const gpu::RightFactors& factors,
                      const gpu::Epilogue& epilogue) override;
  void multiply_along_rows(const gpu::Product& product) override;
  void multiply_integers(const gpu::Product& product) override;
  void convolve_depthwise(const gpu::Depthwise& convolution, const gpu::Epilogue& epilogue) override;
  void weigh_scores(const gpu::Attention& attention, const View& bias, const Operand& scores, int64_t first) override;
  void rotate(const gpu::Heads& x, const gpu::Rotation& rotation, const gpu::Heads& y) override;
  void find_cache_lengths(const gpu::CacheLengths& use) override;
  void fill_cache(const Operand& past, const gpu::Heads& fresh, const Operand& starts, const Operand& cache) override;
  void quantize(const Operand& x, const gpu::Scaling& scaling, ElementType division, const Operand& y) override;
  void dequantize(const Operand& x, const gpu::Scaling& scaling, const Operand& y) override;

 private:
  friend KernelCall;

  void add_launch(std::unique_ptr<RecordedLaunch> launch);
  /// Has the driver do all that it puts off until a kernel's first launch.
  void rehearse(std::unique_ptr<RecordedLaunch> launch) const;

  Context& context_;
  DeviceTraits device_;
};

/// For an Implementation that records kernels of its own.
inline auto with_own_kernels(std::function<void(StepRecorder&)> record) {
  return [record = std::move(record)](gpu::Recorder& step) { record(static_cast<StepRecorder&>(step)); };
}

}  // namespace onnxray::opencl
