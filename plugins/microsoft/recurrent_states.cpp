// Layers that carry a state from one run to the next.

#include <algorithm>

#include "families.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/streaming.h"
#include "onnxray/opkit/work.h"
#include "packed_sequences.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace conv_input {
enum : size_t { tokens, weights, token_bounds, bias, state, captures };
}

void infer_packed_conv(ShapeContext& node) {
  using namespace conv_input;
  node.require_same_type({tokens, weights, bias, state});
  const Shape& x = node.input(tokens).with_rank(2).shape();
  const Dim taps = node.input(weights).with_rank(3)[2];
  node.require(ge(taps, 1), "the kernel must not be empty");
  require_fit(node, weights, {x[1], 1, taps}, "the weights");
  require_fit(node, bias, {x[1]}, "the bias");
  const Dim batch = packed_batch(node, token_bounds);
  const Shape held = {batch, x[1], (taps - 1) * count_attribute(node, "dilation")};
  require_fit(node, state, held, "initial_state");
  node.set_shape(0, x);
  node.set_shape(1, held);
  node.set_shape(2, {batch, update_capacity(node, captures, batch), x[1]});
  limit_work(node, {x, {taps}});
}

void run_packed_conv(KernelContext& node) {
  using namespace conv_input;
  const int64_t channels = node.input(tokens).shape()[1];
  const int64_t taps = node.input(weights).shape()[2];
  const int64_t dilation = node.attribute<int64_t>("dilation");
  const int64_t reach = node.input(state).shape()[2];
  const Sizes bounds = packed_bounds(node, token_bounds, node.input(tokens).shape()[0]);
  const auto x = node.input(tokens).to_vector<double>();
  const auto w = node.input(weights).to_vector<double>();
  auto states = node.input(state).to_vector<double>();
  std::vector<double> y(x.size());
  for_each_index({std::ssize(bounds) - 1, channels}, [&](const Sizes& at) {
    const auto held = states.begin() + (at[0] * channels + at[1]) * reach;
    std::vector<double> line(held, held + reach);
    for (int64_t token = bounds[at[0]]; token < bounds[at[0] + 1]; ++token) {
      line.push_back(x[token * channels + at[1]]);
      const double* window = &line.back() - reach;
      for (int64_t tap = 0; tap < taps; ++tap)
        y[token * channels + at[1]] += w[at[1] * taps + tap] * window[tap * dilation];
    }
    std::copy(line.end() - reach, line.end(), held);
  });
  add_repeated(y, node, bias);
  if (choice_of(node, "activation", {"none", "silu", "swish"}) > 0) {
    for (double& value : y) value = swish(value);
  }
  if (node.has_output(2)) {
    const Sizes captured = captured_counts(node, captures, bounds);
    const int64_t width = count_of(node.output(2).shape(), 1, 3);
    std::vector<double> updates(node.output(2).size());
    for (int64_t at = 0; at < std::ssize(captured); ++at)
      std::copy_n(x.begin() + bounds[at] * channels, captured[at] * channels, updates.begin() + at * width);
    store(node, 2, updates);
  }
  node.output(0).assign(y);
  store(node, 1, states);
}

}  // namespace

void register_recurrent_states(Registry& registry) {
  as_causal_conv(define(registry, "CausalConvWithState")).attribute("ndim", 1).attribute("dilation", 1);
  as_linear_attention(define(registry, "LinearAttention"), true);
  define(registry, "VarlenCausalConvWithState")
      .inputs(3, 6)
      .outputs(2, 3)
      .attribute("activation", "none")
      .attribute("dilation", 1)
      .attribute("state_update_capacity", 0)
      .attributes({"delta_offset", "group_size"})
      .may_overwrite(1, {conv_input::state})
      .shape(infer_packed_conv)
      .kernel(run_packed_conv);
}

}  // namespace onnxray::ops::microsoft
