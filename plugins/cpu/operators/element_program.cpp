#include "cpu/operators/element_program.h"

#include <algorithm>

namespace onnxray::cpu {
namespace {

constexpr int64_t register_bytes = 4096;
/// Not a multiple of the page size, at which a load seems to depend on a store.
constexpr int64_t register_pitch = register_bytes + 320;
constexpr size_t most_registers = 48;

int64_t width_of(Number type) { return bit_width(number_types[static_cast<size_t>(type)]) / 8; }

ElementLoop loop_of(const Kernels& kernels, const Instruction& instruction) {
  switch (instruction.kind) {
    case Instruction::Kind::Operation: return kernels.loop_for(instruction.operation, instruction.type);
    case Instruction::Kind::Conversion: return kernels.conversion(instruction.type, instruction.result);
    default: return nullptr;
  }
}

}  // namespace

bool ElementProgram::has_loop(const Instruction& instruction) {
  static const Kernels any = portable::kernels(false);
  return instruction.kind == Instruction::Kind::Function ? instruction.type == Number::Float
                                                         : loop_of(any, instruction) != nullptr;
}

ElementProgram::ElementProgram(const Kernels& kernels, size_t inputs, const std::vector<Instruction>& instructions)
    : result_width_(width_of(instructions.back().result)), registers_(inputs) {
  std::vector<size_t> last_reader(inputs + instructions.size());
  for (size_t i = 0; i < instructions.size(); ++i) {
    for (const int64_t operand : instructions[i].operands) last_reader[operand] = i;
  }
  std::vector<size_t> free;
  int64_t widest = 1;
  for (const Instruction& instruction : instructions) {
    if (free.empty()) free.push_back(registers_++);
    Compiled compiled{loop_of(kernels, instruction), instruction.function, {}, free.back()};
    free.pop_back();
    const bool chooses = instruction.kind == Instruction::Kind::Operation && instruction.operation == Operation::Where;
    for (size_t position = 0; const size_t operand : instruction.operands) {
      const size_t home = operand < inputs ? operand : code_[operand - inputs].target;
      if (operand < inputs) widths_[operand] = chooses && position == 0 ? 1 : width_of(instruction.type);
      if (operand >= inputs && last_reader[operand] == code_.size() && std::ranges::count(free, home) == 0)
        free.push_back(home);
      compiled.operands[position++] = home;
    }
    widest = std::max({widest, width_of(instruction.type), width_of(instruction.result)});
    code_.push_back(compiled);
  }
  if (registers_ > most_registers) throw Error("the chain of operators is too wide");
  block_ = register_bytes / widest;
}

/// One thread's part of a call.
class ElementProgram::Runner {
 public:
  using Broadcast = LoopsOver<most_inputs>;

  Runner(const ElementProgram& program, const Call& call, const Broadcast::Loop& along, const Broadcast::Loop& down)
      : program_(program), call_(call), along_(along), down_(down) {}

  /// Computes `rows` rows of `count` elements, which follow each other in the result.
  void run(const Broadcast::Offsets& at, int64_t row, int64_t rows, int64_t column, int64_t count, std::byte* y) {
    for (size_t input = 0; input < most_inputs; ++input) {
      if (program_.widths_[input] != 0)
        fetch(input, at[input] + row * down_.strides[input] + column * along_.strides[input], rows, count);
    }
    for (const Compiled& instruction : program_.code_) {
      void* target = &instruction == &program_.code_.back() ? y : memory_of(instruction.target);
      const auto& [a, b, c] = instruction.operands;
      if (instruction.loop != nullptr) {
        instruction.loop(content_[a], content_[b], content_[c], target, rows * count);
      } else {
        call_.kernels().unary(instruction.function, static_cast<const float*>(content_[a]), static_cast<float*>(target),
                              rows * count);
      }
      content_[instruction.target] = target;
    }
  }

 private:
  /// What the register of an input that broadcasts holds.
  struct Spread {
    const std::byte* source = nullptr;
    int64_t size = 0;
  };

  std::byte* memory_of(size_t index) {
    if (!memory_) memory_ = call_.pool.scratch<std::byte>(static_cast<int64_t>(program_.registers_) * register_pitch);
    return memory_.get() + index * register_pitch;
  }

  void fetch(size_t input, int64_t offset, int64_t rows, int64_t count) {
    const int64_t width = program_.widths_[input];
    const std::byte* source = call_.input(input).data + offset * width;
    const int64_t stride = down_.strides[input];
    const bool moves = along_.strides[input] != 0 || along_.count == 1;
    if (moves && (rows == 1 || stride == count)) {
      content_[input] = source;
      return;
    }
    std::byte* own = memory_of(input);
    content_[input] = own;
    if (spread_[input].source == source && spread_[input].size >= rows * count) return;
    spread_[input] = {source, rows * count};
    if (moves) return copy_rows(source, stride * width, own, count * width, rows, count * width);
    stride == 0 ? call_.kernels().repeat(source, 0, width, own, 1, rows * count)
                : call_.kernels().repeat(source, stride, width, own, rows, count);
  }

  const ElementProgram& program_;
  const Call& call_;
  const Broadcast::Loop& along_;
  const Broadcast::Loop& down_;
  std::shared_ptr<std::byte> memory_;
  std::array<const void*, most_registers> content_ = {};
  std::array<Spread, most_inputs> spread_;
};

void ElementProgram::operator()(const Call& call) const {
  const Slot& y = call.output();
  Runner::Broadcast::Shapes shapes;
  for (size_t input = 0; input < most_inputs; ++input) {
    if (widths_[input] != 0) shapes[input] = call.input(input).shape;
  }
  Runner::Broadcast loops(y.shape, shapes);
  const auto along = loops.peel();
  const auto down = loops.peel();
  // A task is a piece of a long row, or some short rows.
  const int64_t pieces = blocks_of(along.count, block_);
  const int64_t rows = std::max<int64_t>(block_ / along.count, 1);
  const int64_t tasks = blocks_of(down.count, rows) * pieces;
  const int64_t cost = y.size / (loops.rounds() * tasks) * (1 + std::ssize(code_));
  call.pool.split(loops.rounds() * tasks, cost, [&](int64_t begin, int64_t end) {
    Runner runner(*this, call, along, down);
    loops.walk(begin / tasks, blocks_of(end, tasks), [&](int64_t round, const Runner::Broadcast::Offsets& at) {
      for (int64_t task = std::max<int64_t>(begin - round * tasks, 0); task < std::min(end - round * tasks, tasks);
           ++task) {
        const int64_t row = task / pieces * rows;
        const int64_t column = task % pieces * block_;
        runner.run(at, row, std::min(rows, down.count - row), column, std::min(block_, along.count - column),
                   y.data + ((round * down.count + row) * along.count + column) * result_width_);
      }
    });
  });
}

}  // namespace onnxray::cpu
