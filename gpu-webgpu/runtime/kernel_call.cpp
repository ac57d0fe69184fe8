#include "runtime/kernel_call.h"

#include <fmt/format.h>

#include <atomic>
#include <bit>
#include <sstream>

namespace onnxray::webgpu {
namespace {

constexpr int64_t group_size = 64;
/// No adapter needs a binding's offset aligned to more.
constexpr int64_t offset_alignment = 256;
/// The numbers and the tables come first.
constexpr size_t first_tensor_binding = 2;

int32_t narrowed(int64_t number) {
  if (!std::in_range<int32_t>(number))
    throw Error(fmt::format("it needs the number {}, and WGSL kernels count in 32 bits", number));
  return static_cast<int32_t>(number);
}

std::string replaced(std::string_view text, char mark, std::string_view substitute) {
  std::string result;
  for (const char letter : text) letter == mark ? result += substitute : result += letter;
  return result;
}

std::string with_repeated_lines(std::string_view text, int64_t count) {
  std::string result;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    for (int64_t i = 0; i < (line.find('#') != std::string::npos ? count : 1); ++i)
      result += replaced(line, '#', std::to_string(i)) + '\n';
  }
  return result;
}

/// Two numbers that no other launch of this time has, neither of which is 0.
int32_t fresh_marks() {
  static std::atomic<uint32_t> made = 0;
  return static_cast<int32_t>(made++ % (1U << 29) + 1) * 2;
}

}  // namespace

KernelCall& KernelCall::bind(const Access& access, const Operand& operand) {
  const bool is_bound = static_cast<bool>(operand);
  if (is_bound) {
    declarations_ += declare_storage(access, first_tensor_binding + operands_.size(), context_->traits().has_halves);
    operands_.push_back(operand);
    accesses_.push_back(access);
  }
  return code(declare_accessors(access, is_bound ? access.name : ""));
}

KernelCall& KernelCall::reads(std::string name, const Operand& operand, As as) {
  return bind({std::move(name), operand.type, as, false}, operand);
}

KernelCall& KernelCall::writes(std::string name, const Operand& operand, As as) {
  return bind({std::move(name), operand.type, as, true}, operand);
}

KernelCall& KernelCall::reads_perhaps_written(std::string name, const Operand& operand, As as) {
  for (size_t i = 0; i < operands_.size(); ++i) {
    const Operand& other = operands_[i];
    if (accesses_[i].writes && other.home == operand.home && other.index == operand.index &&
        other.buffer == operand.buffer)
      return code(declare_accessors({std::move(name), operand.type, as, false}, accesses_[i].name));
  }
  return reads(std::move(name), operand, as);
}

KernelCall& KernelCall::fields(const std::vector<Field>& more) {
  for (const auto& [name, value] : more) {
    field_declarations_ += name + (std::holds_alternative<float>(value) ? ": f32, " : ": i32, ");
    if (const auto* real = std::get_if<float>(&value)) numbers_.push_back(std::bit_cast<int32_t>(*real));
    if (const auto* integer = std::get_if<int64_t>(&value)) numbers_.push_back(narrowed(*integer));
    if (const auto* table = std::get_if<Sizes>(&value)) {
      numbers_.push_back(narrowed(std::ssize(tables_)));
      for (const int64_t entry : *table) tables_.push_back(narrowed(entry));
    }
  }
  return *this;
}

KernelCall& KernelCall::code(std::string_view text) {
  declarations_ += text;
  return *this;
}

KernelCall& KernelCall::function(std::string_view head, std::string_view formula) {
  return code(fmt::format("fn {} {{ return {}; }}\n", head, gpu::with_operands(formula, {}, "f32")));
}

KernelCall& KernelCall::repeats(int64_t count) {
  repeats_ = count;
  return code(fmt::format("const REPEATS = {};\n", count));
}

KernelCall& KernelCall::fault(std::string message) {
  fault_ = std::move(message);
  return *this;
}

KernelCall& KernelCall::over(int64_t items) {
  items_ = items;
  return *this;
}

KernelCall& KernelCall::over_spans(int64_t rows, int64_t columns, int64_t iterations_each) {
  const int64_t span =
      context_->traits().is_cpu ? std::clamp<int64_t>(64 / std::max<int64_t>(iterations_each, 1), 1, 32) : 1;
  return fields({{"columns", columns}, {"span", span}})
      .code(kernel_file("spans.wgsl"))
      .over(rows * parts_of(columns, span));
}

std::string KernelCall::source(const std::string& declarations) const {
  const bool needs_halves = declarations.find("array<f16>") != std::string::npos;
  if (!prefix_.empty()) return own_source_ + '\n' + declarations;
  const bool is_unsigned = std::ranges::count(accesses_, ElementType::UInt64, &Access::type) != 0;
  return fmt::format("{}{}{}const UNSIGNED = {};\n{}{}{}{}", needs_halves ? "enable f16;\n" : "",
                     with_repeated_lines(kernel_file(name_), repeats_), declarations, is_unsigned,
                     kernel_file("prelude.wgsl"), kernel_file("reals.wgsl"), kernel_file("wholes.wgsl"),
                     gpu::formula_functions({"fn $0($1) -> f32", "$0: f32", "let $0 = $1;", "f32"}));
}

std::unique_ptr<Dispatch> KernelCall::compiled() const {
  const bool cuts_loops = context_->traits().cuts_loops;
  std::vector types = {WGPUBufferBindingType_Uniform, WGPUBufferBindingType_ReadOnlyStorage};
  for (const Access& access : accesses_)
    types.push_back(access.writes ? WGPUBufferBindingType_Storage : WGPUBufferBindingType_ReadOnlyStorage);
  std::string frame =
      fmt::format("struct $Fields {{ {}$items: i32, $groups_across: u32, $mark: i32 }}\nconst $CUTS_LOOPS = {};\n",
                  field_declarations_, cuts_loops);
  if (fault_ || cuts_loops) {
    frame += fmt::format(
        "@group(0) @binding({}) var<storage, read_write> $fault: atomic<i32>;\n"
        "fn $raise(mark: i32) {{ if atomicLoad(&$fault) == 0 {{ atomicStore(&$fault, mark); }} }}\n",
        types.size());
    types.push_back(WGPUBufferBindingType_Storage);
  } else {
    frame += "fn $raise(mark: i32) {}\n";
  }
  const WGPULimits& limits = context_->device()->adapter().limits;
  if (types.size() - 1 > limits.maxStorageBuffersPerShaderStage) {
    throw Error(fmt::format("the WGSL kernel {} needs {} storage buffers, and the adapter allows {}", in_quotes(name_),
                            types.size() - 1, limits.maxStorageBuffersPerShaderStage));
  }
  const std::string declarations =
      declarations_ + replaced(frame + std::string(kernel_file("entry.wgsl")), '$', prefix_);
  std::string key = name_ + own_source_ + declarations;
  for (const Access& access : accesses_) key += name_of(access.type);
  auto made = std::make_unique<Dispatch>();
  made->pipeline = context_->pipeline(
      key, [&] { return source(declarations); }, types, name_);
  if (is_idle()) return nullptr;

  // Work-groups fill a rectangle, as each of its sides is limited.
  const int64_t groups = parts_of(narrowed(items_), group_size);
  const int64_t down = parts_of(groups, limits.maxComputeWorkgroupsPerDimension);
  const int64_t across = parts_of(groups, down);
  made->groups = {static_cast<uint32_t>(across), static_cast<uint32_t>(down)};
  const int32_t mark = fresh_marks();
  if (fault_) made->faults.emplace_back(mark, *fault_);
  if (cuts_loops) made->faults.emplace_back(mark + 1, "it needs longer loops than this WebGPU driver allows");
  std::vector<int32_t> words = numbers_;
  words.insert(words.end(), {narrowed(items_), narrowed(across), mark});
  made->table_offset = parts_of(4 * std::ssize(words), offset_alignment) * offset_alignment;
  words.resize(made->table_offset / 4);
  words.insert(words.end(), tables_.begin(), tables_.end());
  words.push_back(0);  // a binding cannot be empty
  made->arguments =
      std::make_unique<Buffer>(context_->device(), 4 * std::ssize(words), Buffer::Use::Arguments, words.data());
  made->operands = operands_;
  return made;
}

}  // namespace onnxray::webgpu
