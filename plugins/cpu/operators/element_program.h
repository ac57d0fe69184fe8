#pragma once

// Element-wise work as a short list of instructions. They take turns on a block of elements that stays in the
// first-level cache, so a chain of operators reads and writes memory once.

#include "cpu/operators/loops.h"

namespace onnxray::cpu {

struct Instruction {
  enum class Kind : uint8_t { Function, Operation, Conversion };

  Kind kind;
  UnaryFunction function = {};
  Operation operation = {};
  Number type = Number::Float;  ///< of its last operand
  Number result = Number::Float;
  /// The program's inputs are numbered first, and then the results of its instructions.
  Sizes operands = {};
};

/// A step that computes output 0 from inputs which broadcast to it.
class ElementProgram {
 public:
  static constexpr size_t most_inputs = 8;

  /// Whether there is a loop for it.
  static bool has_loop(const Instruction& instruction);

  ElementProgram(const Kernels& kernels, size_t inputs, const std::vector<Instruction>& instructions);

  void operator()(const Call& call) const;

 private:
  class Runner;
  /// Operands and targets are registers, of which the inputs have the first.
  struct Compiled {
    ElementLoop loop;  ///< null for a function
    UnaryFunction function;
    std::array<size_t, 3> operands;
    size_t target;
  };

  std::vector<Compiled> code_;
  std::array<int64_t, most_inputs> widths_ = {};  ///< 0 for an input that is not read
  int64_t result_width_;
  size_t registers_;
  int64_t block_;
};

}  // namespace onnxray::cpu
