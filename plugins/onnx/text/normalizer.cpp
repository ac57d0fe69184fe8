// StringNormalizer.

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>
#include <unordered_set>

#include "onnx/text/groups.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/platform.h"

namespace onnxray::ops::text {
namespace {

enum class Case { Unchanged, Lower, Upper };

Case wanted_case(const NodeContext& node) {
  return static_cast<Case>(choice_of(node, "case_change_action", {"NONE", "LOWER", "UPPER"}));
}

/// Changes case by Unicode's tables, so that results do not depend on which locales are installed.
/// The node's locale matters only for Turkish and Azerbaijani, which have an i with a dot and one without.
class CaseChanger {
 public:
  explicit CaseChanger(const NodeContext& node) : node_(node) {
    const auto locale = node.attribute<std::string>("locale", "");
    turkic_ = locale.starts_with("tr") || locale.starts_with("az");
  }

  [[nodiscard]] std::string in_case(Case wanted, const std::string& word) const {
    using Utf8 = boost::locale::utf::utf_traits<char>;
    if (wanted == Case::Unchanged) return word;
    std::string changed;
    for (auto next = word.begin(); next != word.end();) {
      const char32_t letter = Utf8::decode(next, word.end());
      if (!boost::locale::utf::is_valid_codepoint(letter)) node_.fail(in_quotes(word) + " is not UTF-8");
      Utf8::encode(in_case(wanted, letter), std::back_inserter(changed));
    }
    return changed;
  }

 private:
  [[nodiscard]] char32_t in_case(Case wanted, char32_t letter) const {
    if (wanted == Case::Lower) return turkic_ && letter == U'I' ? U'\u0131' : platform::to_lower(letter);
    return turkic_ && letter == U'i' ? U'\u0130' : platform::to_upper(letter);
  }

  const NodeContext& node_;
  bool turkic_;
};

void infer_string_normalizer(ShapeContext& node) {
  require_strings(node, 0);
  wanted_case(node);
  node.set_type(0, ElementType::String);
  Shape shape = node.input(0).with_min_rank(1).shape();
  if (shape.size() > 2) node.fail("the input must have the shape [C] or [1, C]");
  if (shape.size() == 2) shape[0] = node.require_equal(shape[0], 1, "the input's rows and 1");
  // One empty string stands for no words.
  const bool keeps_all = node.attribute<std::vector<std::string>>("stopwords", {}).empty();
  if (!node.proves(eq(shape.back(), 1)) && !(keeps_all && node.proves(ge(shape.back(), 1)))) {
    shape.back() = node.data_dependent(max(shape.back(), 1));
    node.require(ge(shape.back(), 1), "one string is always left");
  }
  node.set_shape(0, std::move(shape));
}

void run_string_normalizer(KernelContext& node) {
  const CaseChanger changer(node);
  const Case compared = node.flag("is_case_sensitive") ? Case::Unchanged : Case::Lower;
  std::unordered_set<std::string> stopwords;
  for (const std::string& word : node.attribute<std::vector<std::string>>("stopwords", {})) {
    stopwords.insert(changer.in_case(compared, word));
  }
  std::vector<std::string> kept;
  for (const std::string& word : node.input(0).data<std::string>()) {
    if (stopwords.empty() || !stopwords.contains(changer.in_case(compared, word))) {
      kept.push_back(changer.in_case(wanted_case(node), word));
    }
  }
  if (kept.empty()) kept.emplace_back();
  Sizes shape = node.input(0).shape();
  shape.back() = std::ssize(kept);
  std::ranges::move(kept, node.output(0, std::move(shape)).mutable_data<std::string>().begin());
}

}  // namespace

void register_normalizer(Registry& registry) {
  registry.op("", "StringNormalizer", {10})
      .inputs(1)
      .outputs(1)
      .attribute("case_change_action", "NONE")
      .attribute("is_case_sensitive", 0)
      .attributes({"locale", "stopwords"})
      .deterministic()
      .shape(infer_string_normalizer)
      .kernel(run_string_normalizer);
}

}  // namespace onnxray::ops::text
