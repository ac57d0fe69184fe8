// RotaryEmbedding of [batch, length, hidden] or [batch, heads, length, head size]. MRotaryEmbedding gives a token
// three positions (time, row and column), each of which turns some of the pairs.

#include <fmt/format.h>

#include <numeric>

#include "families.h"
#include "onnxray/opkit/attention.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/window.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_rotary_embedding(ShapeContext& node) {
  node.require_same_type({0, 2, 3});
  keep_shape(node);
  const Shape& x = node.input(0).shape();
  if (x.size() != 3 && x.size() != 4)
    node.fail(fmt::format("the input has rank {}; it must have 3 or 4 axes", x.size()));
  const Shape& tables = node.input(2).with_rank(2).shape();
  require_fit(node, 3, tables, "sin_cache");
  const int64_t turned = node.attribute<int64_t>("rotary_embedding_dim");
  if (turned < 0 || turned % 2 != 0) node.fail("rotary_embedding_dim must be even and not negative");
  if (turned > 0) {
    const Dim head_size = x.size() == 4 ? x[3] : head_size_of(node, x[2], count_attribute(node, "num_heads"));
    node.require(le(turned, head_size), "rotary_embedding_dim must be at most the head size");
    node.require(ge(tables[1], turned / 2), "the tables must cover rotary_embedding_dim");
  } else {
    node.require(ge(tables[1], 1), "the tables must not be empty");
    if (x.size() == 3) node.require(divisible(x[2], 2 * tables[1]), "the heads must be twice as wide as the tables");
    if (x.size() == 4) node.require(ge(x[3], 2 * tables[1]), "the heads must be twice as wide as the tables");
  }

  if (!node.input(1).has_rank()) return;
  const Dim& length = x[x.size() - 2];
  const Condition idle = eq(product(x), 0);
  if (node.input(1).rank() < 2) {
    require_count(node, 1, 1, "an offset in position_ids");
    node.require(idle || le(length, tables[0]), "the tables must have a row for each token");
  } else {
    require_fit(node, 1, {x[0], length}, "position_ids");
    require_rows(node, 1, tables[0], idle);
  }
}

void run_rotary_embedding(KernelContext& node) {
  const Tensor& x = node.input(0);
  Tensor output = node.output(0);
  if (x.size() == 0) return;
  const int64_t turned = node.attribute<int64_t>("rotary_embedding_dim");
  const Sizes& tables = node.input(2).shape();
  const int64_t pairs = turned > 0 ? turned / 2 : tables[1];
  // A row has as many elements as pairs turn, however wide the tables are.
  const auto table = [&](size_t input) {
    return Tensor::borrow(x.element_type(), {tables[0], pairs}, node.input(input).bytes().data());
  };
  const Rotary rotary{table(2), table(3), pairs, node.flag("interleaved")};
  Sizes positions = node.input(1).to_vector<int64_t>();
  if (node.input(1).rank() < 2) {
    const int64_t offset = positions[0];
    if (offset < 0 || offset >= tables[0])
      node.fail(fmt::format("position {} is outside the {} rows of the rotary tables", offset, tables[0]));
    positions = strided_offsets({x.shape()[0], x.shape()[x.rank() - 2]}, {0, 1}, offset);
  }
  if (x.rank() == 4) return output.assign(rotary.apply(x, positions).to_vector<double>());
  const int64_t heads = turned > 0 ? node.attribute<int64_t>("num_heads") : x.shape()[2] / (2 * tables[1]);
  output.assign(merge_heads(rotary.apply(split_heads(x, heads), positions)).to_vector<double>());
}

void infer_multimodal_rotation(ShapeContext& node) {
  node.require_same_type({0, 2, 3});
  keep_shape(node);
  const Operand x = node.input(0).with_min_rank(3);
  const Dim head_size =
      x.rank() == 3 ? head_size_of(node, x[2], count_attribute(node, "num_heads")) : x.with_rank(4)[3];
  const Dim turned = node.flag("rotary_embedding_dim") ? count_attribute(node, "rotary_embedding_dim") : head_size;
  node.require(le(turned, head_size), "rotary_embedding_dim must be at most the head size");
  const Sizes sections = window_attribute(node, "mrope_section", 3, 0);
  const int64_t pairs = std::reduce(sections.begin(), sections.end());
  node.require_equal(floor_div(turned, 2), pairs, "the pairs that turn and the sum of mrope_section");
  const Dim rows = node.input(2).with_rank(2)[0];
  for (const size_t table : {2, 3}) require_fit(node, table, {rows, pairs}, "a rotary table");
  require_fit(node, 1, {3, x[0], x[-2]}, "position_ids");
}

/// Which of a token's three positions turns a pair.
int64_t position_kind(const Sizes& sections, bool in_turn, int64_t pair) {
  if (in_turn) return pair / 3 < sections[pair % 3] ? pair % 3 : 0;
  return (pair >= sections[0] ? 1 : 0) + (pair >= sections[0] + sections[1] ? 1 : 0);
}

void run_multimodal_rotation(KernelContext& node) {
  const Tensor& x = node.input(0);
  if (x.size() == 0) return;
  const Sizes sections = window_attribute(node, "mrope_section", 3, 0);
  const bool in_turn = strict_flag(node, "mrope_layout", 0);
  const Sizes positions = node.input(1).to_vector<int64_t>();
  const int64_t tokens = std::ssize(positions) / 3;
  const Sizes& tables = node.input(2).shape();
  Sizes offsets;
  for_each_index({tokens, tables[1]}, [&](const Sizes& at) {
    const int64_t position = positions[position_kind(sections, in_turn, at[1]) * tokens + at[0]];
    if (position < 0 || position >= tables[0])
      node.fail(fmt::format("position {} is outside the {} rows of the rotary tables", position, tables[0]));
    offsets.push_back(position * tables[1] + at[1]);
  });
  // Each token gets a row of its own.
  const auto table = [&](size_t input) {
    const Tensor rows(x.element_type(), {tokens, tables[1]});
    gather_elements(node.input(input), offsets, rows);
    auto factors = rows.to_vector<double>();
    for (const double scale = node.attribute<float>("scale"); double& factor : factors) factor *= scale;
    return Tensor::of(rows.shape(), factors);
  };
  const Rotary rotary{table(2), table(3), tables[1], node.flag("interleaved")};
  const Tensor turned = rotary.apply(x.rank() == 4 ? x : split_heads(x, node.attribute<int64_t>("num_heads")),
                                     strided_offsets({tokens}, {1}));
  node.output(0).assign((x.rank() == 4 ? turned : merge_heads(turned)).to_vector<double>());
}

}  // namespace

void register_rotary_embedding(Registry& registry) {
  define(registry, "RotaryEmbedding")
      .inputs(4)
      .attribute("interleaved", 0)
      .attribute("rotary_embedding_dim", 0)
      .attributes({"num_heads", "scale", "is_packed_batching"})
      .shape(infer_rotary_embedding)
      .kernel(run_rotary_embedding);
  define(registry, "MRotaryEmbedding")
      .inputs(4)
      .attribute("interleaved", 0)
      .attribute("rotary_embedding_dim", 0)
      .attribute("scale", 1.0F)
      .attributes({"num_heads", "mrope_layout", "mrope_section", "is_packed_batching"})
      .may_overwrite({0})
      .shape(infer_multimodal_rotation)
      .kernel(run_multimodal_rotation);
}

}  // namespace onnxray::ops::microsoft
