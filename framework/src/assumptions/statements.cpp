// Reading what users type about a model's inputs.

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "onnxray/assumptions.h"
#include "support/numbers.h"

namespace onnxray {
namespace {

std::optional<int64_t> bound_in(std::string_view text, std::optional<int64_t> if_empty) {
  const std::string digits = boost::trim_copy(std::string(text));
  const std::optional<int64_t> size = digits.empty() ? if_empty : number_in<int64_t>(digits);
  return size >= 0 ? size : std::nullopt;
}

/// The items of `1, 2`, `[[1], [2]]` or `(1, 2)`.
std::vector<std::string> listed_words(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, boost::is_any_of("[]()"), ' ');
  boost::trim(plain);
  std::vector<std::string> words;
  if (!plain.empty()) boost::split(words, plain, boost::is_any_of(","));
  for (std::string& word : words) boost::trim(word);
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

std::optional<bool> flag_in(std::string_view word) {
  if (!boost::iequals(word, "true") && !boost::iequals(word, "false")) return std::nullopt;
  return boost::iequals(word, "true");
}

/// Nothing unless `read` takes every word.
template <class Element> std::optional<Tensor> vector_of(const std::vector<std::string>& words,
                                                         std::optional<Element> (*read)(std::string_view)) {
  std::vector<Element> elements;
  for (const std::string& word : words) {
    const std::optional<Element> element = read(word);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return Tensor::of({std::ssize(elements)}, elements);
}

}  // namespace

Interval parse_dim_range(std::string_view text) {
  const size_t colon = text.find(':');
  const bool is_range = colon != std::string_view::npos;
  const auto low = is_range ? bound_in(text.substr(0, colon), 0) : bound_in(text, std::nullopt);
  const auto high = is_range ? bound_in(text.substr(colon + 1), Interval::no_high) : low;
  if (!low || !high) throw Error(in_quotes(text) + " is neither a size, as 128, nor a range, as 1:512 or 0:");
  if (*low > *high) throw Error("the range " + in_quotes(text) + " is empty");
  return {*low, *high};
}

Sizes parse_input_shape(std::string_view text) {
  Sizes sizes;
  for (const std::string& word : listed_words(text)) {
    sizes.push_back(word == "?" ? -1 : number_in<int64_t>(word).value_or(-2));
    if (sizes.back() < -1) throw Error(in_quotes(text) + " is no list of sizes, as 1,3,224,224 or 1,3,?,?");
  }
  return sizes;
}

Tensor parse_input_value(std::string_view text) {
  const std::vector<std::string> words = listed_words(text);
  std::optional<Tensor> value = vector_of(words, number_in<int64_t>);
  if (!value) value = vector_of(words, number_in<uint64_t>);
  if (!value) value = vector_of(words, number_in<double>);
  if (!value) value = vector_of(words, flag_in);
  if (!value) throw Error(in_quotes(text) + " is neither true, false, a number nor a list of those");
  return std::move(*value);
}

}  // namespace onnxray
