// GatedDeltaNet: linear attention whose state, a matrix for each head, decays and is corrected by each token.
// Tokens lie along one axis or two. Each head of the queries and keys serves several heads of the values.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "families.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/work.h"
#include "packed_sequences.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace delta_input {
enum : size_t { query, key, value, token_bounds, decay, beta, state, log_rate, decay_bias, captures, is_capturing };
}

enum class DecayGate { None, Softplus, Sigmoid };

DecayGate decay_gate(const NodeContext& node) {
  const size_t word = choice_of(node, "gate_activation", {"none", "softplus", "qwen", "sigmoid", "kda"});
  return static_cast<DecayGate>((word + 1) / 2);
}

struct HeadShapes {
  Shape tokens;
  Dim key_heads;
  Dim key_size;
  Dim value_heads;
  Dim value_size;
};

/// Requires that an input, if present, has as many tokens on as many axes, and then the sizes `rest`.
void require_per_token(ShapeContext& node, size_t input, const Shape& tokens, const Shape& rest,
                       std::string_view name) {
  if (!node.has_input(input)) return;
  const Shape& own = node.input(input).with_rank(tokens.size() + rest.size()).shape();
  node.require_equal(product(std::span(own).first(tokens.size())), product(tokens),
                     fmt::format("the tokens of {} and of the queries", name));
  node.require_equal(Shape(own.begin() + tokens.size(), own.end()), rest,
                     fmt::format("the heads of {} and those that are needed", name));
}

HeadShapes delta_shapes(ShapeContext& node) {
  using namespace delta_input;
  if (node.has_input(key) != node.has_input(value)) node.fail("key and value go together");
  const int64_t inner_axes = node.has_input(key) ? 2 : 1;
  const Operand q = node.input(query).with_min_rank(inner_axes + 1);
  const Shape tokens(q.shape().begin(), q.shape().end() - inner_axes);
  if (tokens.size() > 2) node.fail("the tokens must lie along one axis or two");
  if (node.has_input(key)) {
    const Operand v = node.input(value).with_rank(q.rank());
    require_per_token(node, key, tokens, {q[-2], q[-1]}, "the keys");
    require_per_token(node, value, tokens, {v[-2], v[-1]}, "the values");
    return {tokens, q[-2], q[-1], v[-2], v[-1]};
  }
  const Shape& held = node.input(state).with_rank(4).shape();
  const Dim keys_and_queries = q[-1] - held[1] * held[2];
  node.require(ge(held[3], 1), "the heads must not be empty");
  node.require(divisible(keys_and_queries, 2 * held[3]), "the packed input must hold whole heads");
  return {tokens, floor_div(keys_and_queries, 2 * held[3]), held[3], held[1], held[2]};
}

/// Checks the inputs that steer the state. Returns how many factors of decay a token has.
Dim require_gates(ShapeContext& node, const HeadShapes& heads) {
  using namespace delta_input;
  const size_t rule = choice_of(node, "update_rule", {"gated_delta", "gated", "delta", "linear"});
  if (node.has_input(decay) != (rule < 2) || node.has_input(beta) != (rule % 2 == 0))
    node.fail("decay and beta must be given exactly where update_rule uses them");
  require_per_token(node, beta, heads.tokens, {heads.value_heads}, "beta");
  if (!node.has_input(decay)) return heads.value_heads;
  Shape factors = {heads.value_heads};
  if (node.input(decay).rank() == heads.tokens.size() + 2) factors.push_back(heads.key_size);
  require_per_token(node, decay, heads.tokens, factors, "decay");
  if (decay_gate(node) != DecayGate::None) {
    require_fit(node, log_rate, {heads.value_heads}, "a_log");
    const Dim biases = node.input(decay_bias).element_count();
    node.require(eq(biases, heads.value_heads) || eq(biases, product(factors)),
                 "dt_bias must have an element for each head, or for each factor of decay");
  }
  return product(factors);
}

void infer_delta_net(ShapeContext& node) {
  using namespace delta_input;
  node.require_same_type({query, key, value});
  for (const size_t output : {1, 2}) node.set_type(output, ElementType::Float);
  const HeadShapes heads = delta_shapes(node);
  for (const Dim& size : {heads.key_heads, heads.key_size, heads.value_heads, heads.value_size})
    node.require(ge(size, 1), "the heads must not be empty");
  node.require(divisible(heads.value_heads, heads.key_heads), "the keys' heads must divide the values' heads");
  Shape result = heads.tokens;
  result.insert(result.end(), {heads.value_heads, heads.value_size});
  node.set_shape(0, result);

  Dim batch = heads.tokens[0];
  if (node.has_input(token_bounds)) {
    batch = packed_batch(node, token_bounds);
  } else if (heads.tokens.size() == 1) {
    batch = node.input(state).with_rank(4)[0];
    node.require(ge(batch, 1), "the state must have a sequence");
    node.require(divisible(heads.tokens[0], batch), "the sequences must have one length");
  }
  const Shape held = {batch, heads.value_heads, heads.value_size, heads.key_size};
  require_fit(node, state, held, "initial_state");
  node.set_shape(1, held);
  require_count(node, is_capturing, 1, "state_update_active");
  const Dim update =
      require_gates(node, heads) + heads.key_heads * heads.key_size + heads.value_heads * heads.value_size;
  node.set_shape(2, {batch, update_capacity(node, captures, batch) * update});
  limit_work(node, {result, {heads.key_size}});
}

/// What each token brings, head by head.
struct DeltaTokens {
  DeltaTokens(const KernelContext& node, const Sizes& result);

  int64_t count;
  int64_t value_heads;
  int64_t value_size;
  int64_t key_heads;
  int64_t key_size;
  int64_t decay_size = 1;  ///< of one head: 1, or `key_size`
  std::vector<double> queries;
  std::vector<double> keys;
  std::vector<double> values;
  std::vector<double> decays;  ///< factors
  std::vector<double> rates;   ///< empty unless the state is corrected by what it recalls

 private:
  void normalize(std::vector<double>& heads, double epsilon) const;
  void read_decays(const KernelContext& node);
};

DeltaTokens::DeltaTokens(const KernelContext& node, const Sizes& result)
    : count(count_of(result, 0, result.size() - 2)), value_heads(result[result.size() - 2]), value_size(result.back()) {
  using namespace delta_input;
  const Tensor& q = node.input(query);
  if (node.has_input(key)) {
    key_heads = q.shape()[q.rank() - 2];
    key_size = q.shape().back();
    queries = q.to_vector<double>();
    keys = node.input(key).to_vector<double>();
    values = node.input(value).to_vector<double>();
  } else {
    const int64_t width = (q.shape().back() - value_heads * value_size) / 2;
    key_size = node.input(state).shape()[3];
    key_heads = width / key_size;
    queries = part_of(q, q.rank() - 1, 0, width).to_vector<double>();
    keys = part_of(q, q.rank() - 1, width, width).to_vector<double>();
    values = part_of(q, q.rank() - 1, 2 * width, value_heads * value_size).to_vector<double>();
  }
  if (node.flag("qk_l2_norm")) {
    for (auto* heads : {&queries, &keys}) normalize(*heads, decay_gate(node) == DecayGate::Sigmoid ? 1e-6 : 1e-12);
  }
  read_decays(node);
  if (node.has_input(beta)) rates = node.input(beta).to_vector<double>();
  if (choice_of(node, "beta_activation", {"none", "sigmoid"}) == 1)
    std::ranges::transform(rates, rates.begin(), sigmoid);
}

void DeltaTokens::normalize(std::vector<double>& heads, double epsilon) const {
  for (auto first = heads.begin(); first != heads.end(); first += key_size) {
    const double length = std::sqrt(std::inner_product(first, first + key_size, first, epsilon));
    std::for_each(first, first + key_size, [length](double& element) { element /= length; });
  }
}

void DeltaTokens::read_decays(const KernelContext& node) {
  using namespace delta_input;
  if (!node.has_input(decay)) return decays.assign(count * value_heads, 1);
  decays = node.input(decay).to_vector<double>();
  if (std::ssize(decays) > count * value_heads) decay_size = key_size;
  if (const DecayGate gate = decay_gate(node); gate != DecayGate::None) {
    const auto log_rates = node.input(log_rate).to_vector<double>();
    const auto biases = node.input(decay_bias).to_vector<double>();
    const double lowest = node.attribute<float>("gate_lower_bound");
    for (int64_t at = 0; at < std::ssize(decays); ++at) {
      const int64_t head = at / decay_size % value_heads;
      const double x = decays[at] + biases[std::ssize(biases) == value_heads ? head : at % std::ssize(biases)];
      const double rate = std::exp(log_rates[head]);
      decays[at] = gate == DecayGate::Softplus ? -rate * softplus(x) : lowest * sigmoid(rate * x);
    }
  }
  for (double& factor : decays) factor = std::exp(factor);
}

/// Takes a token into the state of its sequence. Gives its unscaled results, and what it added along its key.
void take_token(const DeltaTokens& tokens, int64_t token, double* state, double* results,
                std::vector<double>& changes) {
  const int64_t size = tokens.key_size;
  for (int64_t row = 0; row < std::ssize(changes); ++row, state += size) {
    const int64_t head = token * tokens.value_heads + row / tokens.value_size;
    const int64_t key_head = head / (tokens.value_heads / tokens.key_heads);
    const double* key = &tokens.keys[key_head * size];
    for (int64_t at = 0; at < size; ++at) state[at] *= tokens.decays[head * tokens.decay_size + at % tokens.decay_size];
    double& change = changes[row] = tokens.values[token * std::ssize(changes) + row];
    if (!tokens.rates.empty()) change = tokens.rates[head] * (change - std::inner_product(key, key + size, state, 0.0));
    for (int64_t at = 0; at < size; ++at) state[at] += change * key[at];
    results[row] = std::inner_product(state, state + size, &tokens.queries[key_head * size], 0.0);
  }
}

void run_delta_net(KernelContext& node) {
  using namespace delta_input;
  Tensor output = node.output(0);
  const DeltaTokens tokens(node, output.shape());
  const Sizes bounds = node.has_input(token_bounds)
                           ? packed_bounds(node, token_bounds, tokens.count)
                           : even_bounds((output.rank() == 4 ? output : node.input(state)).shape()[0], tokens.count);
  const int64_t batch = std::ssize(bounds) - 1;
  const int64_t rows = tokens.value_heads * tokens.value_size;
  auto states = node.has_input(state)
                    ? node.input(state).to_vector<double>()
                    : std::vector<double>(buffer_length(element_count(Sizes{batch, rows, tokens.key_size})));
  const bool is_active = !node.has_input(is_capturing) || node.input(is_capturing).item<int64_t>() != 0;
  const Sizes captured = is_active && node.has_output(2) ? captured_counts(node, captures, bounds) : Sizes(batch);
  const int64_t capacity = node.has_output(2) ? node.attribute<int64_t>("state_update_capacity") : 0;
  const std::array widths = {tokens.value_heads * tokens.decay_size, tokens.key_heads * tokens.key_size, rows};

  std::vector<double> results(output.size());
  std::vector<double> changes(rows);
  std::vector<double> updates;
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    std::array<std::vector<double>, 3> kept;  // decays, keys and changes
    for (int64_t token = bounds[sequence]; token < bounds[sequence + 1]; ++token) {
      take_token(tokens, token, &states[sequence * rows * tokens.key_size], &results[token * rows], changes);
      if (token - bounds[sequence] >= captured[sequence]) continue;
      std::copy_n(&tokens.decays[token * widths[0]], widths[0], std::back_inserter(kept[0]));
      std::copy_n(&tokens.keys[token * widths[1]], widths[1], std::back_inserter(kept[1]));
      std::ranges::copy(changes, std::back_inserter(kept[2]));
    }
    for (size_t part = 0; part < kept.size(); ++part) {
      kept[part].resize(buffer_length(capacity * widths[part]));
      std::ranges::copy(kept[part], std::back_inserter(updates));
    }
  }
  const double scale =
      node.attribute<float>("scale") != 0 ? node.attribute<float>("scale") : 1 / std::sqrt(tokens.key_size);
  for (double& result : results) result *= scale;
  output.assign(results);
  store(node, 1, states);
  store(node, 2, updates);
}

}  // namespace

void register_delta_net(Registry& registry) {
  define(registry, "GatedDeltaNet")
      .inputs(1, 11)
      .outputs(1, 3)
      .attributes({"beta_activation", "chunk_size", "gate_activation", "update_rule"})
      .attribute("gate_lower_bound", -5.0F)
      .attribute("qk_l2_norm", 0)
      .attribute("scale", 0.0F)
      .attribute("state_update_capacity", 0)
      .may_overwrite(1, {delta_input::state})
      .shape(infer_delta_net)
      .kernel(run_delta_net);
}

}  // namespace onnxray::ops::microsoft
