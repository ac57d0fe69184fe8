// Tokenizer, with which skl2onnx starts its text pipelines.

#include <re2/re2.h>

#include <algorithm>
#include <deque>

#include "families.h"
#include "onnxray/kernel_context.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::microsoft {
namespace {

using Tokens = std::vector<std::string_view>;

void infer_tokenizer(ShapeContext& node) {
  const ElementType type = node.input(0).element_type();
  if (type != ElementType::String && type != ElementType::Unknown) node.fail("the input must hold strings");
  if (node.has_attribute("separators") == node.has_attribute("tokenexp"))
    node.fail("exactly one of separators and tokenexp must be given");
  node.set_type(0, ElementType::String);
  Shape shape = node.input(0).with_min_rank(1).shape();
  if (shape.size() > 2) node.fail("the input must have the shape [C] or [N, C]");
  const Truth empty = node.facts().decide(eq(product(shape), 0));
  if (empty == Truth::Unknown) node.give_up("the input may be empty, and then gets no axis for the tokens");
  if (empty == Truth::Yes) shape.back() = 0;
  if (empty == Truth::No) shape.push_back(node.data_dependent());
  node.set_shape(0, std::move(shape));
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

/// Where the UTF-8 character after the one at `position` starts.
size_t next_character(std::string_view text, size_t position) {
  do {
    ++position;
  } while (position < text.size() && !starts_character(text[position]));
  return position;
}

class Tokenizer {
 public:
  explicit Tokenizer(const NodeContext& node)
      : shortest_(node.attribute<int64_t>("mincharnum")), by_separators_(node.has_attribute("separators")) {
    const auto patterns = by_separators_ ? node.attribute<std::vector<std::string>>("separators")
                                         : std::vector{node.attribute<std::string>("tokenexp")};
    if (shortest_ < 1) node.fail("mincharnum must be positive");
    if (patterns.size() == 1 && (patterns[0].empty() || (!by_separators_ && patterns[0] == "."))) return;
    RE2::Options options(RE2::Quiet);
    options.set_longest_match(true);
    for (const std::string& pattern : patterns) {
      if (!patterns_.emplace_back(pattern, options).ok())
        node.fail("a pattern is not valid: " + printable(patterns_.back().error()));
    }
  }

  [[nodiscard]] Tokens tokens_of(std::string_view text) const {
    if (patterns_.empty()) return characters(text);
    if (!by_separators_) return matches(text);
    Tokens tokens{text};
    for (const RE2& separator : patterns_) {
      for (const std::string_view token : std::exchange(tokens, {})) split(token, separator, tokens);
    }
    return tokens;
  }

 private:
  /// The start and the end of the first match from `from` on.
  static std::optional<std::pair<size_t, size_t>> find(const RE2& pattern, std::string_view text, size_t from) {
    re2::StringPiece match;
    if (from >= text.size() ||
        !pattern.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &match, 1))
      return std::nullopt;
    const auto start = static_cast<size_t>(match.data() - text.data());
    return std::pair(start, start + match.size());
  }

  static Tokens characters(std::string_view text) {
    Tokens tokens;
    for (size_t at = 0; at < text.size(); at += tokens.back().size())
      tokens.push_back(text.substr(at, next_character(text, at) - at));
    return tokens;
  }

  /// Returns whether the token is long enough to be kept.
  bool add(std::string_view token, Tokens& tokens) const {
    const bool kept = std::ranges::count_if(token, starts_character) >= shortest_;
    if (kept) tokens.push_back(token);
    return kept;
  }

  [[nodiscard]] Tokens matches(std::string_view text) const {
    Tokens tokens;
    size_t from = 0;
    while (const auto match = find(patterns_[0], text, from)) {
      const auto [start, end] = *match;
      from = add(text.substr(start, end - start), tokens) ? end : next_character(text, from);
    }
    return tokens;
  }

  void split(std::string_view text, const RE2& separator, Tokens& tokens) const {
    size_t from = 0;
    while (const auto match = find(separator, text, from)) {
      const auto [start, end] = *match;
      add(text.substr(from, start - from), tokens);
      from = end > start ? end : next_character(text, from);
    }
    if (from < text.size()) add(text.substr(from), tokens);
  }

  int64_t shortest_;
  bool by_separators_;
  std::deque<RE2> patterns_;  ///< none, if each character is a token
};

void run_tokenizer(KernelContext& node) {
  const Tensor& texts = node.input(0);
  if (texts.size() == 0) return static_cast<void>(node.output(0));
  const Tokenizer tokenizer(node);
  std::vector<Tokens> rows;
  size_t width = 0;
  for (const std::string& text : texts.data<std::string>())
    width = std::max(width, rows.emplace_back(tokenizer.tokens_of(text)).size());
  const bool marked = node.flag("mark") && width > 0;
  if (marked) width += 2;

  Sizes shape = texts.shape();
  shape.push_back(static_cast<int64_t>(width));
  std::string* next = node.output(0, shape).mutable_data<std::string>().data();
  for (Tokens& row : rows) {
    if (marked) row.insert(row.begin(), "\x02");
    if (marked) row.emplace_back("\x03");
    row.resize(width, node.attribute<std::string>("pad_value"));
    next = std::ranges::copy(row, next).out;
  }
}

}  // namespace

void register_tokenizer(Registry& registry) {
  define(registry, "Tokenizer")
      .inputs(1)
      .attributes({"mark", "mincharnum", "pad_value", "separators", "tokenexp"})
      .shape(infer_tokenizer)
      .kernel(run_tokenizer);
}

}  // namespace onnxray::ops::microsoft
