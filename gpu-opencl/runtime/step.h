#pragma once

// How an operator describes its work: it sees one node with concrete types and sizes, and records kernel launches. They
// are replayed in each run at those sizes. operators/trilu.cpp and kernels/trilu.cl are a small example.
//
// Kernels are OpenCL C 1.2, in kernels/*.cl. Each is compiled alone, on first use, after kernels/prelude.cl. It starts
// with `kernel` at the start of a line, and ends at the next `}` that starts a line. A file may `#include "other.cl"`.
//
// Two rules hold for all of them:
// - Each set of macros costs a compilation, so sizes are arguments. Where sizes choose among kernels, record them all,
//   each `only_if` it applies. Then a later run at other sizes compiles nothing.
// - A work item's loops take fewer than 65,535 iterations, all together: llvmpipe cuts them short there.

#include <concepts>
#include <functional>
#include <memory>
#include <variant>

#include "onnxray/node_context.h"

namespace onnxray::opencl {

class Buffer;
class StepRecorder;
struct RecordedLaunch;
struct Recording;
struct StepSetting;

/// How many parts of this size cover the whole.
inline int64_t parts_of(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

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

/// A dense row-major tensor on the device. A kernel gets a plain `global` pointer to its first element.
struct Operand {
  enum class Home { None, Input, Output, Scratch, Own };

  /// As it is stored: with fp16 precision, each float input and output is Float16. Bool is a byte of 0 or 1.
  ElementType type = ElementType::Unknown;
  Sizes shape = {};
  Home home = Home::None;
  size_t index = 0;
  std::shared_ptr<const Buffer> buffer = {};
  const Value* constant = nullptr;  ///< if it is the same in all runs

  /// False for an omitted input or output, which a kernel gets as a null pointer.
  explicit operator bool() const { return home != Home::None; }
  [[nodiscard]] size_t rank() const { return shape.size(); }
  [[nodiscard]] int64_t size() const { return element_count(shape); }
  [[nodiscard]] Operand reshaped(Sizes other) const { return {type, std::move(other), home, index, buffer, constant}; }
};

/// What ends a run if the kernel calls `FAIL()`, as for an index out of range. Its parameter is written `FAULT`.
struct Fault {
  std::string message;
};

/// For a kernel's parameter: any integer is a `long`, any real a `float`, and Sizes a `global const long*`.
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

/// One node at one set of sizes, which its shape rule has accepted. It is not recorded if all outputs are empty, but
/// inputs may be. Outputs hold anything beforehand. Output 0 may be the memory of an input, if the operator's
/// definition has `may_overwrite` for it and the implementation says `in_place`.
class StepRecorder : public NodeContext {
 public:
  StepRecorder(const Node& node, const Operator& definition, const StepSetting& setting, Recording& recording)
      : NodeContext(node, definition), setting_(&setting), recording_(&recording) {}

  [[nodiscard]] const DeviceTraits& device() const;
  /// False if it is omitted. An input that no launch takes is not uploaded.
  [[nodiscard]] Operand input(size_t index) const;
  [[nodiscard]] Operand output(size_t index) const;
  /// The content of an input that is among the implementation's `host_inputs`, in the model's own element type.
  [[nodiscard]] Tensor known(size_t index) const;
  /// Whether the input is the same in all runs; `known` then gives it too.
  [[nodiscard]] bool is_constant(size_t index) const;

  /// Any constant of the model, such as one that an input is computed from. False if `value` is none.
  [[nodiscard]] Operand constant(const Value* value) const;

  /// Memory with any content, which lasts until the node's last launch.
  [[nodiscard]] Operand scratch(ElementType type, Sizes shape);
  /// A table that the host has computed for these sizes. Its type is kept, whatever the precision.
  [[nodiscard]] Operand upload(const Tensor& table);
  /// A tensor that `fill` records launches for, which read no operands but `sources`, such as packed weights.
  /// If those are constant, it is computed once and kept under `key`; otherwise it is scratch.
  [[nodiscard]] Operand derived(const std::vector<Operand>& sources, std::string_view key, ElementType type,
                                Sizes shape, const std::function<void(const Operand&)>& fill);

  /// The kernel `entry` of kernels/`file`.
  [[nodiscard]] KernelCall kernel(std::string_view file, std::string_view entry) { return {*this, file, entry}; }
  /// Whether that parameter is known to point to `const`.
  [[nodiscard]] bool only_reads(const std::string& source, const std::string& entry, size_t parameter) const;
  /// Records a launch of any source. An empty `group` leaves it to the driver. It fails unless each argument suits the
  /// type of its parameter.
  void launch(const std::string& source, const std::string& entry, const std::vector<Argument>& arguments, Sizes items,
              Sizes group);

 private:
  friend KernelCall;

  void record(RecordedLaunch launch);
  /// Has the driver do all that it puts off until a kernel's first launch.
  void rehearse(RecordedLaunch launch) const;

  const StepSetting* setting_;
  Recording* recording_;
};

}  // namespace onnxray::opencl
