// TfIdfVectorizer.

#include <algorithm>
#include <map>
#include <unordered_map>

#include "onnx/text/groups.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/work.h"

namespace onnxray::ops::text {
namespace {

int64_t longest_gram(const NodeContext& node) {
  return std::min<int64_t>(node.attribute<int64_t>("max_gram_length"),
                           std::ssize(node.attribute<Sizes>("ngram_counts")));
}

void infer_tf_idf(ShapeContext& node) {
  node.set_type(0, ElementType::Float);
  const auto& mode = node.attribute<std::string>("mode");
  if (mode != "TF" && mode != "IDF" && mode != "TFIDF")
    node.fail("the mode is " + in_quotes(mode) + ", not TF, IDF or TFIDF");
  const auto shortest = node.attribute<int64_t>("min_gram_length");
  if (shortest < 1 || node.attribute<int64_t>("max_gram_length") < shortest) {
    node.fail("min_gram_length must be from 1 to max_gram_length");
  }
  if (node.attribute<int64_t>("max_skip_count") < 0) node.fail("max_skip_count must not be negative");
  const auto& columns = node.attribute<Sizes>("ngram_indexes");
  if (columns.empty() || std::ranges::min(columns) < 0) node.fail("ngram_indexes must list positions of the output");

  Shape shape = node.input(0).shape();
  if (shape.size() > 2) node.fail("the input must have the shape [C] or [N, C]");
  shape.resize(std::max<size_t>(shape.size(), 1));
  const Dim strides = min(shape.back(), node.attribute<int64_t>("max_skip_count")) + 1;
  shape.back() = Dim(std::ranges::max(columns)) + 1;
  node.set_shape(0, std::move(shape));
  const int64_t longest = longest_gram(node);
  limit_work(node, {node.input(0).shape(), {strides, longest, longest}});
}

/// The pool and the input as integers. A string becomes its first position in the pool, or -1.
std::pair<Sizes, Sizes> pool_and_tokens(const KernelContext& node) {
  const Tensor& x = node.input(0);
  if (x.element_type() != ElementType::String) return {node.attribute<Sizes>("pool_int64s"), x.to_vector<int64_t>()};
  std::unordered_map<std::string_view, int64_t> numbers;
  Sizes pool;
  for (const std::string& word : node.attribute<std::vector<std::string>>("pool_strings")) {
    pool.push_back(numbers.try_emplace(word, std::ssize(pool)).first->second);
  }
  Sizes tokens;
  for (const std::string& word : x.data<std::string>()) {
    const auto found = numbers.find(word);
    tokens.push_back(found == numbers.end() ? -1 : found->second);
  }
  return {std::move(pool), std::move(tokens)};
}

/// The output column of each n-gram of the pool.
std::map<Sizes, int64_t> columns_of_grams(const NodeContext& node, const Sizes& pool) {
  Sizes starts = node.attribute<Sizes>("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::ranges::is_sorted(starts)) node.fail("ngram_counts must be rising positions in the pool");
  const auto& columns = node.attribute<Sizes>("ngram_indexes");
  auto column = columns.begin();
  std::map<Sizes, int64_t> grams;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    if ((starts[length] - starts[length - 1]) % length != 0) node.fail("the pool holds a part of an n-gram");
    for (int64_t at = starts[length - 1]; at < starts[length]; at += length) {
      if (column == columns.end()) node.fail("ngram_indexes must have an entry for each n-gram");
      grams.emplace(Sizes(pool.begin() + at, pool.begin() + at + length), *column++);
    }
  }
  return grams;
}

void count_grams(const NodeContext& node, const std::map<Sizes, int64_t>& grams, std::span<const int64_t> tokens,
                 std::span<float> counts) {
  const auto shortest = node.attribute<int64_t>("min_gram_length");
  const int64_t longest = longest_gram(node);
  const int64_t widest = std::min<int64_t>(node.attribute<int64_t>("max_skip_count"), std::ssize(tokens)) + 1;
  Sizes gram;
  for (int64_t stride = 1; stride <= widest; ++stride) {
    for (int64_t first = 0; first < std::ssize(tokens); ++first) {
      gram.clear();
      for (int64_t at = first; at < std::ssize(tokens) && std::ssize(gram) < longest; at += stride) {
        gram.push_back(tokens[at]);
        // A single token is the same at every stride, and counts once.
        if (std::ssize(gram) < shortest || (gram.size() == 1 && stride > 1)) continue;
        if (const auto found = grams.find(gram); found != grams.end()) ++counts[found->second];
      }
    }
  }
}

/// The specification lists the weights by n-gram, but its reference implementation and ONNX Runtime read them by
/// column. So do we, unless the columns outnumber them.
std::vector<float> weights_of_columns(const NodeContext& node, int64_t width) {
  auto listed = node.attribute<std::vector<float>>("weights", {});
  if (std::ssize(listed) >= width) return listed;
  const auto& columns = node.attribute<Sizes>("ngram_indexes");
  if (!listed.empty() && listed.size() != columns.size()) node.fail("weights must have an entry for each n-gram");
  std::vector<float> weights(buffer_length(width), 1);
  for (size_t i = 0; i < listed.size(); ++i) weights[columns[i]] = listed[i];
  return weights;
}

void run_tf_idf(KernelContext& node) {
  Tensor y = node.output(0);
  const std::span<float> counts = y.mutable_data<float>();
  std::ranges::fill(counts, 0.0F);
  if (node.input(0).size() == 0) return;
  const auto [pool, tokens] = pool_and_tokens(node);
  const std::map<Sizes, int64_t> grams = columns_of_grams(node, pool);
  const int64_t width = y.shape().back();
  const int64_t rows = y.size() / width;
  const int64_t length = std::ssize(tokens) / rows;
  for (int64_t row = 0; row < rows; ++row) {
    count_grams(node, grams, std::span(tokens).subspan(row * length, length), counts.subspan(row * width, width));
  }

  const auto& mode = node.attribute<std::string>("mode");
  if (mode == "TF") return;
  const std::vector<float> weights = weights_of_columns(node, width);
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = (mode == "IDF" ? std::min(counts[i], 1.0F) : counts[i]) * weights[i % width];
  }
}

}  // namespace

void register_tf_idf(Registry& registry) {
  registry.op("", "TfIdfVectorizer", {9})
      .inputs(1)
      .outputs(1)
      .attributes({"max_gram_length", "max_skip_count", "min_gram_length", "mode", "ngram_counts", "ngram_indexes",
                   "pool_int64s", "pool_strings", "weights"})
      .deterministic()
      .shape(infer_tf_idf)
      .kernel(run_tf_idf);
}

}  // namespace onnxray::ops::text
