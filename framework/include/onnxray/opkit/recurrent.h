#pragma once

// RNN, GRU and LSTM. The node has their attributes and outputs, and their inputs in the same positions:
// X, W, R, B, sequence_lens, initial_h, and for an LSTM initial_c and P. How W and R are stored is left to the caller.

#include "onnxray/kernel_context.h"
#include "onnxray/operator.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops {

enum class Cell { Plain, Gru, Lstm };

namespace recurrent_input {
constexpr size_t bias = 3;
constexpr size_t lengths = 4;
constexpr size_t hidden = 5;
constexpr size_t cell = 6;
constexpr size_t peepholes = 7;
}  // namespace recurrent_input

ONNXRAY_API int64_t gate_count(Cell cell);
ONNXRAY_API bool is_batch_first(const NodeContext& node);
/// For each direction, whether it goes backward.
ONNXRAY_API std::vector<bool> directions_of(const NodeContext& node);

/// An activation of a cell. Its name is in lower case.
struct ONNXRAY_API GateFunction {
  std::string_view name;
  double (*function)(double x, double alpha, double beta);
  size_t parameters = 0;
  double alpha = 1;
  double beta = 0;

  double operator()(double x) const { return function(x, alpha, beta); }
};

/// The activations of each direction.
ONNXRAY_API std::vector<std::vector<GateFunction>> gate_functions(const NodeContext& node, Cell cell,
                                                                  size_t directions);

/// Declares the attributes that all three have in every opset.
ONNXRAY_API OperatorBuilder with_recurrent_attributes(OperatorBuilder definition);

/// Checks the node, and sets the types and shapes of its outputs. The weights' shapes are given as ONNX has them:
/// `w` is [directions, gates * hidden, input size] and `r` is [directions, gates * hidden, hidden].
ONNXRAY_API void infer_recurrent(ShapeContext& node, Cell cell, const Shape& w, const Shape& r);

/// Multiplies the given number of rows by one direction's weights, and returns gates * hidden elements for each row.
using Projection = std::function<std::vector<double>(int64_t direction, const std::vector<double>&, int64_t rows)>;

/// The projection by a tensor of [directions, gates * hidden, row length].
ONNXRAY_API Projection projection_by(const Tensor& weights);

/// Computes the outputs. `from_input` gets all of X, once for each direction; `from_hidden` gets a batch of states.
ONNXRAY_API void run_recurrent(KernelContext& node, Cell cell, int64_t hidden, const Projection& from_input,
                               const Projection& from_hidden);

}  // namespace onnxray::ops
