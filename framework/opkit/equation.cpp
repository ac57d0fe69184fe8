#include "onnxray/opkit/equation.h"

#include <fmt/core.h>

#include <numeric>

namespace onnxray::ops {
namespace {

/// An ellipsis, then the letters that occur once, in order.
std::string implicit_output(std::string inputs) {
  std::erase_if(inputs, [](char c) { return c == '.' || c == ','; });
  std::ranges::sort(inputs);
  std::string output = "...";
  for (size_t index = 0; index < inputs.size(); ++index) {
    const char letter = inputs[index];
    if ((index == 0 || inputs[index - 1] != letter) && inputs[index + 1] != letter) output += letter;
  }
  return output;
}

}  // namespace

EinsumTerm::EinsumTerm(const NodeContext& node, std::string_view text) : letters(text), ellipsis(letters.find("...")) {
  if (has_ellipsis()) letters.erase(ellipsis, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (!std::ranges::all_of(letters, is_letter))
    node.fail(fmt::format("the term {} may have only letters and one ellipsis", in_quotes(text)));
}

Labels EinsumTerm::labels(size_t ellipsis_rank) const {
  Labels all(letters.begin(), letters.end());
  Labels unnamed(ellipsis_rank);
  std::iota(unnamed.begin(), unnamed.end(), -static_cast<int>(ellipsis_rank));
  if (has_ellipsis()) all.insert(all.begin() + ellipsis, unnamed.begin(), unnamed.end());
  return all;
}

Equation::Equation(const NodeContext& node, const std::function<size_t(size_t, const EinsumTerm&)>& rank_of) {
  std::string text = node.attribute<std::string>("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow);
  if (const size_t terms = std::ranges::count(left, ',') + 1; terms != node.input_count())
    node.fail(fmt::format("the equation has {} terms for {} inputs", terms, node.input_count()));
  size_t ellipsis_rank = 0;
  for (size_t start = 0; start <= left.size();) {
    const size_t end = std::min(left.find(',', start), left.size());
    const EinsumTerm term(node, std::string_view(left).substr(start, end - start));
    const size_t unnamed = rank_of(inputs.size(), term) - term.letters.size();
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    inputs.push_back(term.labels(unnamed));
    start = end + 1;
  }
  output = EinsumTerm(node, arrow == std::string::npos ? implicit_output(left) : text.substr(arrow + 2))
               .labels(ellipsis_rank);
}

}  // namespace onnxray::ops
