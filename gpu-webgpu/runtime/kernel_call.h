#pragma once

// One launch of a WGSL kernel in the making. A kernel is a file in kernels/ with a function `run(id: i32)`, which is
// called for each of some items. It may use all of prelude.wgsl, reals.wgsl and wholes.wgsl, and what the call
// declares.
//
// Two rules hold for all of them:
// - Each text costs a compilation, so sizes are numbers and tables. Where sizes choose among kernels, record them all,
//   with no items for those that do not apply. Then a later run at other sizes compiles nothing.
// - An invocation's loops should take at most `most_iterations`, as llvmpipe cuts them short at 65,535. There a run
//   that takes more ends with an error.

#include <variant>

#include "onnxray/gpu/formulas.h"
#include "runtime/accessors.h"
#include "runtime/context.h"

namespace onnxray::webgpu {

using gpu::Operand, gpu::View, gpu::Walk, gpu::parts_of;

inline constexpr int64_t most_iterations = 1 << 14;

struct Dispatch final : gpu::Dispatch {
  std::shared_ptr<const Pipeline> pipeline;
  std::unique_ptr<const Buffer> arguments;  ///< the numbers, and then the tables
  int64_t table_offset = 0;
  std::vector<Operand> operands;
  std::vector<std::pair<int32_t, std::string>> faults;  ///< what the kernel may write to the fault word, and why
  std::array<uint32_t, 2> groups = {};
  mutable KeptGroup kept;
};

/// A field of the uniform `u`: an i32 or an f32. A table gives the i32 at which it starts in the array `table`.
struct Field {
  template <std::integral T> Field(std::string_view own, T number) : name(own), value(static_cast<int64_t>(number)) {}
  template <std::floating_point T> Field(std::string_view own, T number)
      : name(own), value(static_cast<float>(number)) {}
  Field(std::string_view own, Sizes table) : name(own), value(std::move(table)) {}

  std::string name;
  std::variant<int64_t, float, Sizes> value;
};

class KernelCall {
 public:
  KernelCall(Context& context, std::string_view file) : context_(&context), name_(file) {}
  /// Of a user's source, which gets no prelude. All that is declared for it but tensors starts with `onnxray_`.
  KernelCall(Context& context, std::string_view name, std::string source)
      : context_(&context), name_(name), prefix_("onnxray_"), own_source_(std::move(source)) {}

  /// Declares accessors (accessors.h). The operand may be omitted.
  KernelCall& reads(std::string name, const Operand& operand, As as = As::Real);
  KernelCall& writes(std::string name, const Operand& operand, As as = As::Real);
  /// The same as `reads`, for what may be the memory of a tensor that is written.
  KernelCall& reads_perhaps_written(std::string name, const Operand& operand, As as = As::Real);
  /// Throws Error for an integer that an i32 does not hold.
  KernelCall& fields(const std::vector<Field>& more);
  /// Any declarations.
  KernelCall& code(std::string_view text);
  /// A function that gives the value of a formula (onnxray/gpu/formulas.h):
  /// `function("twice(x: f32) -> f32", "x + x")`.
  KernelCall& function(std::string_view head, std::string_view formula);
  /// Each line of the file that has a `#` stands so many times, with 0, 1, ... for it.
  KernelCall& repeats(int64_t count);
  /// What ends the run if the kernel calls `fail()`.
  KernelCall& fault(std::string message);

  KernelCall& over(int64_t items);
  /// The items are spans of the rows of a matrix, for `span_of`. Each element takes so many iterations.
  KernelCall& over_spans(int64_t rows, int64_t columns, int64_t iterations_each = 1);

  [[nodiscard]] bool is_idle() const { return items_ == 0; }
  /// Without items, it only compiles the kernel, and gives null.
  [[nodiscard]] std::unique_ptr<Dispatch> compiled() const;

 private:
  [[nodiscard]] std::string source(const std::string& declarations) const;
  KernelCall& bind(const Access& access, const Operand& operand);

  Context* context_;
  std::string name_;
  std::string prefix_;
  std::string own_source_;
  std::string declarations_;
  std::string field_declarations_;
  std::vector<int32_t> numbers_;
  std::vector<int32_t> tables_;
  std::vector<Operand> operands_;
  std::vector<Access> accesses_;  ///< of those
  std::optional<std::string> fault_;
  int64_t repeats_ = 0;
  int64_t items_ = 0;
};

/// Sets up a call of copy.wgsl.
KernelCall copying(KernelCall call, const Sizes& shape, const View& from, const View& to);

/// The text of a file in kernels/.
std::string_view kernel_file(std::string_view name);

}  // namespace onnxray::webgpu
