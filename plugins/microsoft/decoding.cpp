// Steps of a decoder that work on tokens: bans, the check of a guess, and the alignment of text with sound.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "families.h"
#include "onnxray/opkit/work.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

void infer_repeat_block(ShapeContext& node) {
  const Shape& scores = node.input(1).with_rank(2).shape();
  const Shape& ids = node.input(0).with_rank(2).shape();
  node.set_shape(0, {node.require_equal(scores[0], ids[0], "the batches of the scores and the ids"), scores[1]});
  limit_work(node, {ids, {count_attribute(node, "ngram_size")}});
}

void run_repeat_block(KernelContext& node) {
  const Sizes ids = node.input(0).to_vector<int64_t>();
  auto scores = node.input(1).to_vector<double>();
  const int64_t length = node.input(0).shape()[1];
  const int64_t vocabulary = node.input(1).shape()[1];
  const int64_t context = node.attribute<int64_t>("ngram_size") - 1;
  for (int64_t at = 0; at < std::ssize(ids); ++at) {
    const int64_t row = at / length;
    const auto end = ids.begin() + (row + 1) * length;
    if (at % length < context || !std::equal(end - context, end, ids.begin() + at - context)) continue;
    if (ids[at] < 0 || ids[at] >= vocabulary)
      node.fail(fmt::format("the token {} is outside the vocabulary of {}", ids[at], vocabulary));
    scores[row * vocabulary + ids[at]] = -INFINITY;
  }
  node.output(0).assign(scores);
}

namespace bifurcation_input {
enum : size_t { source, current, matched, predicted };
}

void infer_bifurcation(ShapeContext& node) {
  using namespace bifurcation_input;
  node.set_shape(1, node.input(matched).shape());
  Shape tokens = node.input(current).with_min_rank(1).shape();
  if (node.has_input(predicted)) tokens = {node.data_dependent(tokens[0] + node.input(predicted).with_min_rank(1)[0])};
  node.set_shape(0, tokens);
  const int64_t longest = count_attribute(node, "max_ngram_size");
  limit_work(node, {node.input(source).shape(), {longest, longest}});
}

/// Where the source goes on after the only place at which it has the last tokens; -1 if there is no such place.
int64_t suffix_match(const NodeContext& node, const Sizes& source, const Sizes& tokens) {
  const int64_t longest = std::min<int64_t>(count_attribute(node, "max_ngram_size"), std::ssize(tokens));
  int64_t match = -1;
  for (int64_t length = count_attribute(node, "min_ngram_size"); length <= longest; ++length) {
    const auto find = [&](auto from) { return std::search(from, source.end(), tokens.end() - length, tokens.end()); };
    const auto first = find(source.begin());
    if (first == source.end()) break;
    match = find(first + 1) == source.end() ? first - source.begin() + length : -1;
  }
  return match;
}

void run_bifurcation(KernelContext& node) {
  using namespace bifurcation_input;
  for (const size_t list : {source, current, predicted}) {
    if (node.has_input(list) && node.input(list).rank() != 1) node.fail("the tokens must have one axis");
  }
  const Sizes text = node.input(source).to_vector<int64_t>();
  Sizes tokens = node.input(current).to_vector<int64_t>();
  if (node.has_input(predicted)) {
    const Sizes guess = node.input(predicted).to_vector<int64_t>();
    const auto start = node.input(matched).item<int64_t>();
    if (guess.empty() || start < 0 || start != std::ssize(text) + 1 - std::ssize(guess))
      node.fail("pred_tokens must have one more token than the source has after prev_suffix_match_idx");
    tokens.insert(tokens.end(), guess.begin(),
                  std::mismatch(text.begin() + start, text.end(), guess.begin()).second + 1);
  }
  node.output(0, {std::ssize(tokens)}).assign(tokens);
  node.output(1).assign(Sizes(node.input(matched).size(), suffix_match(node, text, tokens)));
}

void infer_time_warping(ShapeContext& node) {
  node.set_output(0, ElementType::Int32, {2, Dim::unknown()});
  const Operand costs = node.input(0).with_min_rank(2);
  if (costs.rank() > 2) require_fit(node, 0, {1, costs[-2], costs[-1]}, "the costs");
  node.set_shape(0, {2, node.data_dependent(max(costs[-2] + costs[-1] - 1, 0))});
}

void run_time_warping(KernelContext& node) {
  const Tensor& costs = node.input(0);
  const int64_t rows = costs.shape()[costs.rank() - 2];
  const int64_t columns = costs.shape().back();
  // The sums are floats, as their ties decide the path.
  auto totals = costs.to_vector<float>();
  const auto total = [&](int64_t row, int64_t column) {
    if (row < 0 || column < 0) return row == column ? 0 : INFINITY;
    return totals[row * columns + column];
  };
  // Unless one way is cheaper than both others, the path comes from the left.
  const auto before = [&](int64_t row, int64_t column) -> std::array<int64_t, 2> {
    const float across = total(row - 1, column - 1);
    const float above = total(row - 1, column);
    const float left = total(row, column - 1);
    if (across < above && across < left) return {row - 1, column - 1};
    if (above < across && above < left) return {row - 1, column};
    return {row, column - 1};
  };
  for (int64_t at = 0; at < costs.size(); ++at) {
    const auto [row, column] = before(at / columns, at % columns);
    totals[at] += total(row, column);
  }
  Sizes path_rows;
  Sizes path;
  for (std::array at = {rows - 1, columns - 1}; at[0] >= 0 && at[1] >= 0; at = before(at[0], at[1])) {
    path_rows.push_back(at[0]);
    path.push_back(at[1]);
  }
  path.insert(path.end(), path_rows.begin(), path_rows.end());
  std::ranges::reverse(path);
  node.output(0, {2, std::ssize(path_rows)}).assign(path);
}

}  // namespace

void register_decoding(Registry& registry) {
  define(registry, "NGramRepeatBlock")
      .inputs(2)
      .typed_like(1)
      .attributes({"ngram_size"})
      .may_overwrite({1})
      .continuous({1})
      .shape(infer_repeat_block)
      .kernel(run_repeat_block);
  define(registry, "BifurcationDetector")
      .inputs(3, 4)
      .outputs(2)
      .attribute("min_ngram_size", 1)
      .attribute("max_ngram_size", 3)
      .shape(infer_bifurcation)
      .kernel(run_bifurcation);
  define(registry, "DynamicTimeWarping").inputs(1).shape(infer_time_warping).kernel(run_time_warping);
}

}  // namespace onnxray::ops::microsoft
