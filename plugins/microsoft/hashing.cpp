// Hashes of single elements, and of the n-grams that end at each token.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "families.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/work.h"
#include "packed_sequences.h"
#include "steps.h"

namespace onnxray::ops::microsoft {
namespace {

/// The 32-bit MurmurHash3.
uint32_t murmur_hash(std::span<const std::byte> bytes, uint32_t hash) {
  for (size_t first = 0; first < bytes.size(); first += 4) {
    const size_t count = std::min<size_t>(bytes.size() - first, 4);
    uint32_t word = 0;
    for (size_t at = 0; at < count; ++at) word |= std::to_integer<uint32_t>(bytes[first + at]) << (8 * at);
    hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (count == 4) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16U) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13U) * 0xc2b2ae35U;
  return hash ^ hash >> 16U;
}

void infer_murmur_hash(ShapeContext& node) {
  using enum ElementType;
  require_type(node, 0, {Float, Double, Int32, Int64, UInt32, UInt64, String});
  node.set_type(0, node.attribute<int64_t>("positive") == 1 ? UInt32 : Int32);
  keep_shape(node);
}

void run_murmur_hash(KernelContext& node) {
  const Tensor& x = node.input(0);
  const auto seed = static_cast<uint32_t>(node.attribute<int64_t>("seed"));
  const bool is_text = x.element_type() == ElementType::String;
  Sizes hashes(x.size());
  for (int64_t at = 0; at < x.size(); ++at) {
    const int64_t width = x.bytes().size() / x.size();
    hashes[at] = murmur_hash(
        is_text ? std::as_bytes(std::span(x.data<std::string>()[at])) : x.bytes().subspan(at * width, width), seed);
  }
  node.output(0).assign(hashes);
}

/// The positions of the inputs. Those that an operator lacks are beyond any node's.
struct NGramInputs {
  static constexpr size_t ids = 0;
  static constexpr size_t multipliers = 1;
  static constexpr size_t moduli = 2;
  size_t past;
  size_t offsets;
  size_t end_id;
  size_t segments;
  size_t token_bounds = Operator::many;
  size_t past_segments = Operator::many;
  size_t captures = Operator::many;

  [[nodiscard]] bool is_packed() const { return token_bounds != Operator::many; }
};
constexpr NGramInputs padded_inputs = {3, 4, 5, 6};
constexpr NGramInputs packed_inputs = {4, 5, 6, 7, 3, 8, 9};

void infer_ngram_hashes(ShapeContext& node, const NGramInputs& in) {
  require_type(node, NGramInputs::ids, {ElementType::Int32, ElementType::Int64});
  node.set_type(2, ElementType::Int32);
  const int64_t reach = count_attribute(node, "max_ngram_size") - 1;
  const int64_t heads = reach * count_attribute(node, "n_head_per_ngram");
  Shape shape = node.input(NGramInputs::ids).with_rank(in.is_packed() ? 1 : 2).shape();
  const Dim batch = in.is_packed() ? packed_batch(node, in.token_bounds) : shape[0];
  node.require(gt(node.input(NGramInputs::multipliers).with_rank(1)[0], reach),
               "there must be a multiplier for each token of an n-gram");
  require_fit(node, NGramInputs::moduli, {heads}, "vocab_sizes");
  require_fit(node, in.offsets, {heads}, "head_offsets");
  require_count(node, in.end_id, 1, "eos_token_id");
  require_fit(node, in.segments, shape, "segment_ids");
  require_fit(node, in.past, {batch, reach}, "past_ids");
  require_fit(node, in.past_segments, {batch, reach}, "past_segment_ids");
  shape.emplace_back(heads);
  node.set_shape(0, shape);
  for (const size_t output : {1, 2}) node.set_shape(output, {batch, reach});
  if (in.is_packed()) node.set_shape(3, {batch, update_capacity(node, in.captures, batch), reach});
  limit_work(node, {shape});
}

class NGramHasher {
 public:
  NGramHasher(const KernelContext& node, const NGramInputs& in)
      : heads_(node.attribute<int64_t>("n_head_per_ngram")),
        is_narrow_(node.input(NGramInputs::ids).element_type() == ElementType::Int32),
        resets_(node.has_input(in.end_id) && node.flag("reset_on_eos")),
        missing_(node.has_input(in.end_id) ? node.input(in.end_id).item<int64_t>() : node.attribute<int64_t>("pad_id")),
        multipliers_(node.input(NGramInputs::multipliers).to_vector<uint64_t>()),
        moduli_(node.input(NGramInputs::moduli).to_vector<int64_t>()),
        offsets_(node.has_input(in.offsets) ? node.input(in.offsets).to_vector<uint64_t>()
                                            : std::vector<uint64_t>(moduli_.size())) {
    for (const int64_t modulus : moduli_) {
      if (modulus < 1) node.fail(fmt::format("vocab_sizes has {}; each must be positive", modulus));
    }
  }

  /// The id that stands for a token before the start, the last end of a text, or the token's segment.
  [[nodiscard]] int64_t missing() const { return missing_; }

  /// Appends the hashes of the n-grams that end at `last`.
  void append(const Sizes& ids, const Sizes& segments, int64_t last, std::vector<uint64_t>& hashes) const {
    uint64_t mix = static_cast<uint64_t>(ids[last]) * multipliers_[0];
    bool is_cut = false;
    for (int64_t head = 0; head < std::ssize(moduli_); ++head) {
      if (const int64_t back = head / heads_ + 1; head % heads_ == 0) {
        is_cut = is_cut || (resets_ && ids[last - back] == missing_) || segments[last - back] != segments[last];
        mix ^= static_cast<uint64_t>(is_cut ? missing_ : ids[last - back]) * multipliers_[back];
      }
      const int64_t rest = (is_narrow_ ? static_cast<int32_t>(mix) : static_cast<int64_t>(mix)) % moduli_[head];
      hashes.push_back(static_cast<uint64_t>(rest < 0 ? rest + moduli_[head] : rest) + offsets_[head]);
    }
  }

 private:
  int64_t heads_;  ///< for each length of n-grams
  bool is_narrow_;
  bool resets_;
  int64_t missing_;
  std::vector<uint64_t> multipliers_;
  Sizes moduli_;
  std::vector<uint64_t> offsets_;
};

void run_ngram_hashes(KernelContext& node, const NGramInputs& in) {
  const NGramHasher hasher(node, in);
  const Tensor& given = node.input(NGramInputs::ids);
  const int64_t reach = node.attribute<int64_t>("max_ngram_size") - 1;
  const Sizes bounds =
      in.is_packed() ? packed_bounds(node, in.token_bounds, given.size()) : even_bounds(given.shape()[0], given.size());
  const int64_t batch = std::ssize(bounds) - 1;
  const auto read = [&](size_t input) {
    return node.has_input(input) ? node.input(input).to_vector<int64_t>() : Sizes();
  };
  const Sizes ids = read(NGramInputs::ids);
  const Sizes past = read(in.past);
  const Sizes segments = node.has_input(in.segments) ? read(in.segments) : Sizes(ids.size());
  const Sizes past_segments = node.has_input(in.segments) ? read(in.past_segments) : Sizes();
  const Sizes captured = node.has_output(3) ? captured_counts(node, in.captures, bounds) : Sizes(batch);
  const int64_t capacity = node.has_output(3) ? node.attribute<int64_t>("state_update_capacity") : 0;

  std::vector<uint64_t> hashes;
  Sizes present;
  Sizes present_segments;
  Sizes updates;
  for (int64_t sequence = 0; sequence < batch; ++sequence) {
    const int64_t first = bounds[sequence];
    const int64_t count = bounds[sequence + 1] - first;
    const auto behind_past = [&](const Sizes& before, int64_t fallback, const Sizes& fresh) {
      Sizes line(buffer_length(reach), fallback);
      if (!before.empty()) std::copy_n(before.begin() + sequence * reach, reach, line.begin());
      line.insert(line.end(), fresh.begin() + first, fresh.begin() + first + count);
      return line;
    };
    const Sizes line = behind_past(past, hasher.missing(), ids);
    const Sizes marks = behind_past(past_segments, count > 0 ? segments[first] : 0, segments);
    for (int64_t token = 0; token < count; ++token) hasher.append(line, marks, reach + token, hashes);
    present.insert(present.end(), line.end() - reach, line.end());
    present_segments.insert(present_segments.end(), marks.end() - reach, marks.end());
    for (int64_t token = 1; token <= captured[sequence]; ++token)
      updates.insert(updates.end(), line.begin() + token, line.begin() + token + reach);
    updates.resize(buffer_length((sequence + 1) * capacity * reach), node.attribute<int64_t>("pad_id"));
  }
  node.output(0).assign(hashes);
  if (node.has_output(1)) node.output(1).assign(present);
  if (node.has_output(2)) node.output(2).assign(present_segments);
  if (node.has_output(3)) node.output(3).assign(updates);
}

}  // namespace

void register_hashing(Registry& registry) {
  define(registry, "MurmurHash3")
      .inputs(1)
      .attribute("positive", 1)
      .attribute("seed", 0)
      .shape(infer_murmur_hash)
      .kernel(run_murmur_hash);
  const auto ngrams = [&](std::string_view name, const NGramInputs& inputs) {
    return define(registry, name)
        .attributes({"max_ngram_size", "n_head_per_ngram", "pad_id"})
        .attribute("reset_on_eos", 0)
        .may_overwrite(1, {inputs.past})
        .shape([inputs](ShapeContext& node) { infer_ngram_hashes(node, inputs); })
        .kernel([inputs](KernelContext& node) { run_ngram_hashes(node, inputs); });
  };
  ngrams("NGramHashMapping", padded_inputs).inputs(3, 7).outputs(1, 2);
  ngrams("VarlenNGramHashMapping", packed_inputs).inputs(4, 10).outputs(1, 4).attribute("state_update_capacity", 0);
}

}  // namespace onnxray::ops::microsoft
