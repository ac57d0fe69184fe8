// BERT's input layer: the normalized sum of the word, position and segment embeddings.

#include <fmt/format.h>

#include "families.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/normalization.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

namespace embed_input {
enum : size_t { ids, segment_ids, words, positions, segments, gamma, beta, mask, position_ids };
/// In the quantized operator, the scale and zero point of a table, gamma or beta come so many inputs after it.
constexpr size_t to_scale = 6;
constexpr size_t to_zero_point = 11;
}  // namespace embed_input

void infer_embedding(ShapeContext& node, bool quantized) {
  using namespace embed_input;
  const ElementType type =
      quantized ? ElementType::Float : node.require_same_type({words, positions, segments, gamma, beta});
  const Shape& tokens = node.input(ids).with_rank(2).shape();
  const Dim& hidden = node.input(words).with_rank(2)[1];
  if (node.has_input(segment_ids) && !node.has_input(segments)) node.fail("segment_ids needs a segment embedding");
  for (const size_t table : {positions, segments}) {
    if (node.has_input(table)) node.require_equal(node.input(table).with_rank(2)[1], hidden, "the embeddings' widths");
  }
  require_fit(node, segment_ids, tokens, "segment_ids");
  require_fit(node, mask, tokens, "the mask");
  require_fit(node, gamma, {hidden}, "gamma");
  require_fit(node, beta, {hidden}, "beta");
  const Dim& rows = node.input(positions).with_rank(2)[0];
  if (!quantized && node.has_input(position_ids)) {
    node.require_broadcastable(node.input(position_ids).with_rank(2).shape(), tokens, "position_ids");
    require_rows(node, position_ids, rows, eq(product(tokens), 0));
  } else {
    node.require(le(tokens[1], rows) || eq(tokens[0], 0), "the position embedding must have a row for each token");
  }
  for (size_t input = mask + 1; quantized && input < node.input_count(); ++input) require_per_tensor(node, {input});
  node.set_output(0, type, {tokens[0], tokens[1], hidden});
  node.set_output(1, ElementType::Int32, {tokens[0]});
  node.set_output(2, type, {tokens[0], tokens[1], hidden});
}

/// The real numbers in `part`, which is taken from an input.
std::vector<double> embedded_values(const KernelContext& node, size_t input, const Tensor& part, bool quantized) {
  if (!quantized) return part.to_vector<double>();
  return dequantize(part, node.input(input + embed_input::to_scale),
                    optional_tensor(node, input + embed_input::to_zero_point));
}

void add_rows(std::vector<double>& sum, const KernelContext& node, size_t input, const Sizes& rows, bool quantized) {
  const Tensor& table = node.input(input);
  auto next = sum.begin();
  for (const int64_t row : rows) {
    if (row < 0 || row >= table.shape()[0]) {
      node.fail(fmt::format("index {} is outside the {} rows of input {}", row, table.shape()[0], input));
    }
    for (const double value : embedded_values(node, input, part_of(table, 0, row, 1), quantized)) *next++ += value;
  }
}

void run_embedding(KernelContext& node, bool quantized) {
  using namespace embed_input;
  const Sizes& tokens = node.input(ids).shape();
  Tensor output = node.output(0);
  std::vector<double> values(output.size());
  add_rows(values, node, words, node.input(ids).to_vector<int64_t>(), quantized);
  add_rows(values, node, positions,
           !quantized && node.has_input(position_ids)
               ? broadcast_to(node.input(position_ids), tokens).to_vector<int64_t>()
               : strided_offsets(tokens, {0, 1}),
           quantized);
  if (node.has_input(segment_ids)) {
    add_rows(values, node, segments, node.input(segment_ids).to_vector<int64_t>(), quantized);
  } else if (node.has_input(segments) && !quantized) {
    add_rows(values, node, segments, Sizes(node.input(ids).size(), 0), quantized);
  }
  if (node.has_output(2)) node.output(2).assign(values);

  const auto parameter = [&](size_t input) {
    return Tensor::of(node.input(input).shape(), embedded_values(node, input, node.input(input), quantized));
  };
  const Tensor shift = parameter(beta);
  normalize_layers(values, output.shape(), 2, node.attribute<float>("epsilon"));
  scale_and_shift(values, output.shape(), parameter(gamma), &shift);
  output.assign(values);

  if (!node.has_output(1)) return;
  Sizes lengths(tokens[0]);
  const Sizes marks = node.has_input(mask) ? node.input(mask).to_vector<int64_t>() : Sizes();
  for (size_t at = 0; at < marks.size(); ++at) lengths[at / tokens[1]] += marks[at] == 1 ? 1 : 0;
  node.output(1).assign(lengths);
}

}  // namespace

void register_embedding(Registry& registry) {
  const auto embedding = [&](std::string_view name, bool quantized) {
    return registry.op(domain, name)
        .attribute("epsilon", 1e-12F)
        .deterministic()
        .shape([quantized](ShapeContext& node) { infer_embedding(node, quantized); })
        .kernel([quantized](KernelContext& node) { run_embedding(node, quantized); });
  };
  embedding("EmbedLayerNormalization", false).inputs(1, 9).outputs(1, 3).attributes({"mask_index_type"});
  embedding("QEmbedLayerNormalization", true).inputs(1, 18).outputs(1, 2);
}

}  // namespace onnxray::ops::microsoft
