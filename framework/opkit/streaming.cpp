#include "onnxray/opkit/streaming.h"

#include <algorithm>
#include <cmath>

#include "onnxray/buffer_length.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/attention.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/convolution.h"
#include "onnxray/opkit/gemm.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops {
namespace {

std::vector<double> elements_or_zeros(const KernelContext& node, size_t input, int64_t count) {
  return node.has_input(input) ? node.input(input).to_vector<double>() : std::vector<double>(buffer_length(count));
}

bool ends_in_swish(const NodeContext& node) { return choice_of(node, "activation", {"none", "silu", "swish"}) != 0; }

constexpr const char* only_one_axis = "only a convolution along one axis is supported";

int64_t tap_spacing(const NodeContext& node) {
  return node.has_attribute("dilation") ? positive_attribute(node, "dilation") : 1;
}

void infer_causal_conv(ShapeContext& node) {
  ends_in_swish(node);
  if (node.attribute<int64_t>("ndim", 1) != 1) node.give_up(only_one_axis);
  const Shape x = node.input(0).with_rank(3).shape();
  const Dim taps = node.input(1).with_rank(3)[2];
  node.require(ge(taps, 1), "the kernel must not be empty");
  require_shape(node, 1, {x[1], 1, taps}, "weight's shape and [channels, 1, k]");
  require_per_channel(node, 2, x[1]);
  const Shape state = {x[0], x[1], (taps - 1) * tap_spacing(node)};
  require_shape(node, 3, state, "past_state's shape and [batch, channels, (k - 1) * dilation]");
  node.set_shape(0, x);
  node.set_shape(1, state);
  limit_work(node, {x, {max(taps, state[2])}});
}

void run_causal_conv(KernelContext& node) {
  if (node.attribute<int64_t>("ndim", 1) != 1) node.fail(only_one_axis);
  const Sizes& shape = node.input(0).shape();
  const int64_t length = shape[2];
  const int64_t taps = node.input(1).shape()[2];
  const int64_t spacing = tap_spacing(node);
  const int64_t carried = (taps - 1) * spacing;
  const auto weights = node.input(1).to_vector<double>();
  const auto bias = elements_or_zeros(node, 2, shape[1]);
  const bool activates = ends_in_swish(node);
  auto x = node.input(0).to_vector<double>();
  auto state = elements_or_zeros(node, 3, element_count(Sizes{shape[0], shape[1], carried}));
  for (int64_t row = 0; row * length < std::ssize(x); ++row) {
    std::vector<double> line(state.begin() + row * carried, state.begin() + (row + 1) * carried);
    line.insert(line.end(), x.begin() + row * length, x.begin() + (row + 1) * length);
    const double* kernel = &weights[row % shape[1] * taps];
    for (int64_t at = 0; at < length; ++at) {
      double sum = bias[row % shape[1]];
      for (int64_t tap = 0; tap < taps; ++tap) sum += kernel[tap] * line[at + tap * spacing];
      x[row * length + at] = activates ? swish(sum) : sum;
    }
    std::copy(line.end() - carried, line.end(), state.begin() + row * carried);
  }
  store(node, 0, x);
  store(node, 1, state);
}

constexpr size_t state_input = 3;
constexpr size_t decay_input = 4;
constexpr size_t rate_input = 5;

/// The heads of the values and of the state.
int64_t state_heads(const NodeContext& node) {
  return positive_attribute(node, node.attribute<int64_t>("v_num_heads", 0) != 0 ? "v_num_heads" : "kv_num_heads");
}

void infer_linear_attention(ShapeContext& node, bool free_heads) {
  enum class Rule { GatedDelta, Gated, Delta, Linear };
  const auto rule = static_cast<Rule>(choice_of(node, "update_rule", {"gated_delta", "gated", "delta", "linear"}));
  if (node.has_input(decay_input) != (rule == Rule::GatedDelta || rule == Rule::Gated))
    node.fail("decay must be given for the gated update rules, and only for them");
  if (node.has_input(rate_input) != (rule == Rule::GatedDelta || rule == Rule::Delta))
    node.fail("beta must be given for the delta update rules, and only for them");
  const int64_t query_heads = positive_attribute(node, "q_num_heads");
  const int64_t key_heads = positive_attribute(node, "kv_num_heads");
  const int64_t heads = state_heads(node);
  const bool has_value_heads = node.attribute<int64_t>("v_num_heads", 0) != 0;
  if (has_value_heads && query_heads != key_heads) node.fail("with v_num_heads, q_num_heads must equal kv_num_heads");
  const int64_t result_heads = has_value_heads ? heads : free_heads ? std::max(query_heads, heads) : query_heads;
  for (const int64_t fewer : {query_heads, heads}) require_grouped_heads(node, result_heads, fewer);

  const Shape q = node.input(0).with_rank(3).shape();
  const auto width_of = [&](size_t input) {
    Dim width = node.input(input).with_rank(3)[2];
    require_shape(node, input, {q[0], q[1], width}, "the batch and length of an input and of the query");
    return width;
  };
  const Dim key_size = head_size_of(node, q[2], query_heads);
  if (free_heads) {
    node.require(ge(key_size, 1), "the heads must not be empty");
    node.require(divisible(width_of(1), key_size), "the key's width must be a multiple of the head size");
    require_grouped_heads(node, heads, floor_div(width_of(1), key_size));
  } else {
    node.require_equal(width_of(1), key_size * key_heads, "the key's width and that of its heads");
  }
  const Dim value_size = head_size_of(node, width_of(2), heads);
  const auto require_width = [&](size_t input, const Dim& other, std::string_view what) {
    if (node.has_input(input)) node.require(eq(width_of(input), heads) || eq(width_of(input), other), what);
  };
  require_width(decay_input, key_size * heads, "decay must have an element for each head, or each element of the key");
  require_width(rate_input, 1, "beta must have one element, or one for each head");
  const Shape state = {q[0], heads, key_size, value_size};
  require_shape(node, state_input, state, "past_state's shape and [batch, heads, key size, value size]");
  node.set_shape(0, {q[0], q[1], value_size * result_heads});
  const ElementType state_type = node.input(node.has_input(state_input) ? state_input : 0).element_type();
  node.set_output(1, state_type, state);
  node.set_output(2, state_type, {q[0], q[1], heads, key_size, value_size});
  limit_work(node, {{q[0], q[1], result_heads, key_size, value_size}});
}

/// Decay or beta as [batch * length, heads, size], however many of these share an element; empty if it is omitted.
std::vector<double> gate_elements(const KernelContext& node, size_t input, int64_t heads, int64_t size) {
  if (!node.has_input(input)) return {};
  const Tensor& gate = node.input(input);
  const int64_t tokens = count_of(gate.shape(), 0, 2);
  const int64_t own_heads = gate.shape()[2] == 1 ? 1 : heads;
  const Tensor split = gate.reshaped({tokens, own_heads, gate.shape()[2] / own_heads});
  return broadcast_to(split, {tokens, heads, size}).to_vector<double>();
}

/// Queries or keys, with each head of `size` elements repeated so that there are `heads`.
std::vector<double> repeated_heads(const Tensor& packed, int64_t heads, int64_t size) {
  if (packed.size() == 0) return {};
  const int64_t own = packed.shape()[2] / size;
  const int64_t count = packed.size() / size;
  return broadcast_to(packed.reshaped({count, 1, size}), {count, heads / own, size}).to_vector<double>();
}

void run_linear_attention(KernelContext& node) {
  const Sizes& shape = node.input(0).shape();
  const int64_t heads = state_heads(node);
  const int64_t query_heads = node.attribute<int64_t>("q_num_heads");
  const int64_t sharers = std::max<int64_t>(query_heads / heads, 1);
  const int64_t rows = shape[2] / query_heads;
  const int64_t columns = node.input(2).shape()[2] / heads;
  std::vector<double> y(node.output(0).size());
  auto states = elements_or_zeros(node, state_input, element_count(Sizes{shape[0], heads, rows, columns}));
  const auto queries = repeated_heads(node.input(0), sharers * heads, rows);
  const auto keys = repeated_heads(node.input(1), heads, rows);
  auto values = node.input(2).to_vector<double>();
  const auto decays = gate_elements(node, decay_input, heads, rows);
  const auto rates = gate_elements(node, rate_input, heads, 1);
  std::vector<double> history;

  // A step is one head at one token.
  for (int64_t step = 0; !states.empty() && step * rows < std::ssize(keys); ++step) {
    double* state = &states[(step / heads / shape[1] * heads + step % heads) * rows * columns];
    double* value = &values[step * columns];
    const Matrix memory = Matrix::of(state, rows, columns);
    const Matrix key = Matrix::of(&keys[step * rows], 1, rows);
    for (int64_t at = 0; !decays.empty() && at < rows * columns; ++at)
      state[at] *= std::exp(decays[step * rows + at / columns]);
    if (!rates.empty()) {
      std::vector<double> recalled(columns);
      gemm(key, memory, recalled.data());
      for (int64_t at = 0; at < columns; ++at) value[at] = rates[step] * (value[at] - recalled[at]);
    }
    gemm(key.transposed(), Matrix::of(value, 1, columns), state);
    gemm(Matrix::of(&queries[step * sharers * rows], sharers, rows), memory, &y[step * sharers * columns]);
    if (node.has_output(2)) history.insert(history.end(), state, state + rows * columns);
  }
  const double scale = node.attribute<float>("scale");
  for (double& element : y) element *= scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(rows));
  store(node, 0, y);
  store(node, 1, states);
  store(node, 2, history);
}

}  // namespace

OperatorBuilder as_causal_conv(OperatorBuilder definition) {
  return definition.inputs(2, 4)
      .outputs(2)
      .attribute("activation", "none")
      .shape(infer_causal_conv)
      .kernel(run_causal_conv);
}

OperatorBuilder as_linear_attention(OperatorBuilder definition, bool free_heads) {
  return definition.inputs(3, 6)
      .outputs(2)
      .attribute("chunk_size", 64)
      .attribute("scale", 0.0F)
      .attribute("update_rule", "gated_delta")
      .attributes({"kv_num_heads", "q_num_heads"})
      .shape([free_heads](ShapeContext& node) { infer_linear_attention(node, free_heads); })
      .kernel(run_linear_attention);
}

}  // namespace onnxray::ops
