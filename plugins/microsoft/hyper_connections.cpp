// Residual streams that run in several branches: [..., branches, width], or with num_branches [..., branches * width].

#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/normalization.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

struct Streams {
  explicit Streams(ShapeContext& node) {
    const bool is_flat = node.flag("num_branches");
    const Operand x = node.input(0).with_min_rank(is_flat ? 1 : 2);
    rows.assign(x.shape().begin(), x.shape().end() - (is_flat ? 1 : 2));
    branches = is_flat ? count_attribute(node, "num_branches") : x[-2];
    width = is_flat ? floor_div(x[-1], branches) : x[-1];
    if (is_flat) node.require(divisible(x[-1], branches), "num_branches must divide the last axis");
    for (const Dim& size : {branches, width}) node.require(ge(size, 1), "the branches must not be empty");
  }

  [[nodiscard]] Shape for_each_row(const Shape& sizes) const {
    Shape shape = rows;
    shape.insert(shape.end(), sizes.begin(), sizes.end());
    return shape;
  }

  /// A gate is a scalar, or has for each row an element for each branch or for each of their elements.
  void require_gate(ShapeContext& node, size_t input) const {
    const Operand gate = node.input(input);
    if (gate.rank() == 0) return;
    const bool is_flat = gate.rank() == rows.size() + 1;
    require_fit(node, input, for_each_row(is_flat ? Shape{gate[-1]} : Shape{branches, gate[-1]}), "the gate");
    const Dim unit = is_flat ? branches : 1;
    node.require(eq(gate[-1], unit) || eq(gate[-1], unit * width), "the gate must fit the branches");
  }

  Shape rows;
  Dim branches;
  Dim width;
};

/// The streams as [rows, branches, width].
Sizes stream_sizes(const KernelContext& node) {
  const Tensor& x = node.input(0);
  const bool is_flat = node.flag("num_branches");
  const int64_t branches = is_flat ? node.attribute<int64_t>("num_branches") : x.shape()[x.rank() - 2];
  const int64_t width = x.shape().back() / (is_flat ? branches : 1);
  return {x.size() / (branches * width), branches, width};
}

/// The gate of each element of the streams.
std::vector<double> spread_gate(const KernelContext& node, size_t input) {
  const auto gates = node.input(input).to_vector<double>();
  std::vector<double> spread(node.input(0).size());
  for (size_t at = 0; at < spread.size(); ++at) spread[at] = gates[at / (spread.size() / gates.size())];
  return spread;
}

void infer_branch_norm(ShapeContext& node) {
  keep_shape(node);
  const Streams streams(node);
  if (!node.has_input(1)) return;
  const Dim count = node.input(1).element_count();
  node.require(eq(count, streams.width) || eq(count, streams.branches * streams.width),
               "the scale must cover one branch or all");
}

void run_branch_norm(KernelContext& node) {
  auto values = node.input(0).to_vector<double>();
  normalize_rms(values, stream_sizes(node), 2, node.attribute<float>("epsilon"));
  const auto scales = node.has_input(1) ? node.input(1).to_vector<double>() : std::vector<double>{1};
  for (size_t at = 0; at < values.size(); ++at) values[at] *= scales[at % scales.size()];
  node.output(0).assign(values);
}

void infer_pre_mix(ShapeContext& node) {
  const Streams streams(node);
  node.set_shape(0, streams.for_each_row({streams.width}));
  streams.require_gate(node, 1);
}

void run_pre_mix(KernelContext& node) {
  const Sizes sizes = stream_sizes(node);
  const auto x = node.input(0).to_vector<double>();
  const auto gates = spread_gate(node, 1);
  const double scale = node.attribute<float>("reduction_scale");
  std::vector<double> sums(sizes[0] * sizes[2]);
  size_t next = 0;
  for_each_index(sizes, [&](const Sizes& at) {
    sums[at[0] * sizes[2] + at[2]] += scale * x[next] * gates[next];
    ++next;
  });
  node.output(0).assign(sums);
}

void infer_post_mix(ShapeContext& node) {
  keep_shape(node);
  const Streams streams(node);
  require_fit(node, 1, streams.for_each_row({streams.width}), "block_output");
  require_fit(node, 3, streams.for_each_row({streams.branches, streams.branches}), "stream_mix");
  streams.require_gate(node, 2);
  limit_work(node, {node.input(0).shape(), {streams.branches}});
}

void run_post_mix(KernelContext& node) {
  const Sizes sizes = stream_sizes(node);
  const auto x = node.input(0).to_vector<double>();
  const auto block = node.input(1).to_vector<double>();
  const auto gates = spread_gate(node, 2);
  const auto mix = node.has_input(3) ? node.input(3).to_vector<double>() : std::vector<double>();
  std::vector<double> results;
  for_each_index(sizes, [&](const Sizes& at) {
    double sum = mix.empty() ? x[results.size()] : 0;
    for (int64_t from = at[0] * sizes[1]; !mix.empty() && from < (at[0] + 1) * sizes[1]; ++from)
      sum += mix[from * sizes[1] + at[1]] * x[from * sizes[2] + at[2]];
    results.push_back(sum + gates[results.size()] * block[at[0] * sizes[2] + at[2]]);
  });
  node.output(0).assign(results);
}

}  // namespace

void register_hyper_connections(Registry& registry) {
  const auto over_branches = [&](std::string_view name) {
    return define(registry, name).attribute("num_branches", 0).continuous(Positions::all());
  };
  over_branches("BranchwiseRMSNorm")
      .inputs(1, 2)
      .attribute("epsilon", 1e-5F)
      .may_overwrite({0})
      .shape(infer_branch_norm)
      .kernel(run_branch_norm);
  over_branches("HyperConnectionPreMix")
      .inputs(2)
      .attribute("reduction_scale", 1.0F)
      .shape(infer_pre_mix)
      .kernel(run_pre_mix);
  over_branches("HyperConnectionPostMix").inputs(3, 4).may_overwrite({0}).shape(infer_post_mix).kernel(run_post_mix);
}

}  // namespace onnxray::ops::microsoft
