// Embeddings from a table in a format of GGUF, and from the characters of words.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "families.h"
#include "onnxray/opkit/gguf.h"
#include "onnxray/opkit/work.h"
#include "onnxray/rewrite/matching.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

constexpr gguf::Format singles = {"f32", 1, 4, [](const gguf::Block& block, int) { return block.single(0); }};
constexpr gguf::Format halves = {"f16", 1, 2, [](const gguf::Block& block, int) { return block.half(0); }};
constexpr gguf::Format brain_floats = {"bf16", 1, 2, [](const gguf::Block& block, int) {
                                         return std::bit_cast<float>(static_cast<uint32_t>(block.bits(0, 0, 16))
                                                                     << 16U);
                                       }};

/// By the number in packed_type. Null if there is none.
const gguf::Format* packed_format(int64_t number) {
  static constexpr auto names = std::to_array<std::pair<int64_t, std::string_view>>({
      {2, "gguf:q4_0"},
      {6, "gguf:q5_0"},
      {8, "gguf:q8_0"},
      {13, "gguf:q5_k"},
      {14, "gguf:q6_k"},
      {16, "gguf:iq2_xxs"},
      {17, "gguf:iq2_xs"},
      {18, "gguf:iq3_xxs"},
      {20, "gguf:iq4_nl"},
      {22, "gguf:iq2_s"},
      {23, "gguf:iq4_xs"},
      {42, "gguf:q2_0"},
  });
  if (number == 0) return &singles;
  if (number == 1) return &halves;
  if (number == 30) return &brain_floats;
  const auto found = std::ranges::find(names, number, &decltype(names)::value_type::first);
  return found != names.end() ? gguf::find_format(found->second) : nullptr;
}

std::optional<std::string> unknown_format(const NodeContext& node) {
  const auto number = rewrites::attribute_or<int64_t>(node.node(), "packed_type", 0);
  if (packed_format(number) != nullptr) return std::nullopt;
  return fmt::format("packed_type {}", number);
}

void infer_gather_packed(ShapeContext& node) {
  const ElementType type = element_type_from_number(node.attribute<int64_t>("output_dtype"));
  if (!is_floating(type) || bit_width(type) < 16) node.fail("output_dtype must be a float of 16 bits or more");
  node.set_type(0, type);
  require_type(node, 0, {ElementType::UInt8});
  const gguf::Format& format = *packed_format(node.attribute<int64_t>("packed_type"));
  const int64_t width = count_attribute(node, "K");
  if (width % format.elements != 0)
    node.fail(fmt::format("K, {}, is no multiple of a block's {} elements", width, format.elements));
  node.require_equal(node.input(0).with_rank(2)[1], width / format.elements * format.bytes,
                     "the length of a row and the bytes of its blocks");
  Shape shape = node.input(1).shape();
  shape.emplace_back(width);
  node.set_shape(0, shape);
}

/// An index that is outside the table reads its first row.
void run_gather_packed(KernelContext& node) {
  const gguf::Format& format = *packed_format(node.attribute<int64_t>("packed_type"));
  const Sizes& table = node.input(0).shape();
  const auto bytes = node.input(0).data<uint8_t>();
  std::vector<float> numbers;
  for (const int64_t row : node.input(1).to_vector<int64_t>()) {
    if (table[0] == 0) node.fail("the table has no rows");
    for (int64_t first = 0; first < table[1]; first += format.bytes) {
      const gguf::Block block(bytes.subspan((row >= 0 && row < table[0] ? row : 0) * table[1] + first, format.bytes));
      for (int index = 0; index < format.elements; ++index) numbers.push_back(format.element(block, index));
    }
  }
  node.output(0).assign(numbers);
}

namespace word_input {
enum : size_t { words, filters, bias, characters };
}

void infer_word_embedding(ShapeContext& node) {
  using namespace word_input;
  const Shape& text = node.input(words).with_min_rank(2).shape();
  const Shape& w = node.input(filters).with_min_rank(4).shape();
  node.set_shape(0, {text[0], w[0]});
  node.require_equal(node.input(characters).with_min_rank(2)[1], w[3], "the widths of the characters and the filters");
  limit_work(node, {text, w});
}

/// Each filter slides over a word's characters, and its largest response goes through tanh. Ids of 0 pad the words.
void run_word_embedding(KernelContext& node) {
  using namespace word_input;
  const Sizes& shape = node.input(filters).shape();
  const Sizes& text = node.input(words).shape();
  if (text.size() != 2 || shape.size() != 4 || shape[1] != 1 || shape[2] < 1 || shape[2] > text[1] ||
      node.input(bias).size() != shape[0])
    node.fail("the filters must have one channel and a bias each, and fit the words");
  const Sizes ids = node.input(words).to_vector<int64_t>();
  const auto w = node.input(filters).to_vector<double>();
  const auto biases = node.input(bias).to_vector<double>();
  const auto table = node.input(characters).to_vector<double>();
  std::vector<double> results(node.output(0).size());
  for (int64_t word = 0; word < text[0]; ++word) {
    const auto own = std::span(ids).subspan(word * text[1], text[1]);
    if (own[0] <= 0) continue;
    const int64_t length = std::max<int64_t>(std::ranges::count_if(own, [](int64_t id) { return id > 0; }), shape[2]);
    std::vector<double> line;
    for (const int64_t id : own.first(length)) {
      if (id < 0 || id >= node.input(characters).shape()[0]) node.fail(fmt::format("there is no character {}", id));
      std::copy_n(table.begin() + id * shape[3], shape[3], std::back_inserter(line));
    }
    const int64_t span = shape[2] * shape[3];
    for (int64_t filter = 0; filter < shape[0]; ++filter) {
      const auto taps = w.begin() + filter * span;
      double best = -INFINITY;
      for (int64_t place = 0; place + shape[2] <= length; ++place)
        best = std::max(best, std::inner_product(taps, taps + span, line.begin() + place * shape[3], biases[filter]));
      results[word * shape[0] + filter] = std::tanh(best);
    }
  }
  node.output(0).assign(results);
}

}  // namespace

void register_lookups(Registry& registry) {
  define(registry, "GatherPacked")
      .inputs(2)
      .attribute("output_dtype", static_cast<int>(ElementType::BFloat16))
      .attributes({"K", "packed_type"})
      .excludes(unknown_format)
      .shape(infer_gather_packed)
      .kernel(run_gather_packed);
  define(registry, "WordConvEmbedding")
      .inputs(4)
      .typed_like(word_input::filters)
      .attributes({"char_embedding_size", "conv_window_size", "embedding_size"})
      .continuous(Positions::all())
      .shape(infer_word_embedding)
      .kernel(run_word_embedding);
}

}  // namespace onnxray::ops::microsoft
