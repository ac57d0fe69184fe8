// AttnLSTM: an LSTM whose input is followed by what its last state attended to in a memory, by Bahdanau's attention.

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "families.h"
#include "onnxray/opkit/matmul.h"
#include "onnxray/opkit/normalization.h"
#include "onnxray/opkit/recurrent.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace attention_lstm_input {
enum : size_t { x, w, r, query_weights = 8, key_weights, score_weights, memory, memory_lengths, output_weights };
}

void infer_attention_lstm(ShapeContext& node) {
  using namespace attention_lstm_input;
  const Shape& recurrence = node.input(r).with_rank(3).shape();
  const Dim& directions = recurrence[0];
  const Dim& hidden = recurrence[2];
  const Shape& stored = node.input(memory).with_rank(3).shape();
  const Dim width = node.input(score_weights).with_rank(2)[1];
  const Dim attended = node.has_input(output_weights) ? node.input(output_weights).with_rank(3)[2] : stored[2];
  Shape weights = node.input(w).with_rank(3).shape();
  weights[2] -= attended;
  infer_recurrent(node, Cell::Lstm, weights, recurrence);
  node.require_equal(stored[0], node.input(x)[1], "the batches of the memory and the input");
  require_fit(node, query_weights, {directions, hidden, width}, "QW");
  require_fit(node, key_weights, {directions, stored[2], width}, "MW");
  require_fit(node, score_weights, {directions, width}, "V");
  require_fit(node, memory_lengths, {stored[0]}, "memory_seq_lens");
  require_fit(node, output_weights, {directions, hidden + stored[2], attended}, "AW");
  limit_work(node, {node.input(x).shape(), recurrence, {stored[1]}});
}

/// Rows times one direction's matrix of an input.
std::vector<double> projected(const KernelContext& node, const std::vector<double>& rows, int64_t count, size_t input,
                              int64_t direction) {
  const Tensor matrix = part_of(node.input(input), 0, direction, 1);
  return matmul(rows, {count, matrix.shape()[1]}, matrix.to_vector<double>(), matrix.shape());
}

/// What one sequence's state draws from its memory.
std::vector<double> attend_to_memory(const KernelContext& node, int64_t direction, int64_t sequence,
                                     std::vector<double> state) {
  using namespace attention_lstm_input;
  const Sizes& stored = node.input(memory).shape();
  const int64_t length =
      node.has_input(memory_lengths) ? node.input(memory_lengths).to_vector<int64_t>()[sequence] : stored[1];
  if (length < 1 || length > stored[1])
    node.fail(fmt::format("a sequence has {} steps of memory; it must have from 1 to {}", length, stored[1]));
  const auto values = part_of(part_of(node.input(memory), 0, sequence, 1), 1, 0, length).to_vector<double>();
  const auto keys = projected(node, values, length, key_weights, direction);
  const auto query = projected(node, state, 1, query_weights, direction);
  const auto gains = part_of(node.input(score_weights), 0, direction, 1).to_vector<double>();
  std::vector<double> shares(length);
  for (size_t at = 0; at < keys.size(); ++at)
    shares[at / query.size()] += gains[at % query.size()] * std::tanh(keys[at] + query[at % query.size()]);
  softmax_along(shares, {length}, 0);
  auto context = matmul(shares, {1, length}, values, {length, stored[2]});
  if (!node.has_input(output_weights)) return context;
  state.insert(state.end(), context.begin(), context.end());
  return projected(node, state, 1, output_weights, direction);
}

void run_attention_lstm(KernelContext& node) {
  using namespace attention_lstm_input;
  const int64_t hidden = node.input(r).shape()[2];
  const int64_t given = node.input(x).shape()[2];
  const Projection from_state = projection_by(node.input(r));
  const Projection from_attention = projection_by(part_of(node.input(w), 2, given, node.input(w).shape()[2] - given));
  int64_t begun = -1;
  const auto from_both = [&](int64_t direction, const std::vector<double>& states, int64_t rows) {
    auto gates = from_state(direction, states, rows);
    if (std::exchange(begun, direction) != direction) return gates;  // the initial state attends to nothing
    std::vector<double> attention;
    for (int64_t row = 0; row < rows; ++row) {
      const auto own =
          attend_to_memory(node, direction, row, {states.begin() + row * hidden, states.begin() + (row + 1) * hidden});
      attention.insert(attention.end(), own.begin(), own.end());
    }
    const auto terms = from_attention(direction, attention, rows);
    for (size_t at = 0; at < gates.size(); ++at) gates[at] += terms[at];
    return gates;
  };
  run_recurrent(node, Cell::Lstm, hidden, projection_by(part_of(node.input(w), 2, 0, given)), from_both);
}

}  // namespace

void register_attention_lstm(Registry& registry) {
  with_recurrent_attributes(define(registry, "AttnLSTM"))
      .inputs(3, 14)
      .outputs(0, 3)
      .attribute("input_forget", 0)
      .shape(infer_attention_lstm)
      .kernel(run_attention_lstm);
}

}  // namespace onnxray::ops::microsoft
