#pragma once

// The equation of Einsum.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "onnxray/node_context.h"

namespace onnxray::ops {

/// One for each axis: its letter, or, inside an ellipsis, its negative position from the ellipsis's end.
using Labels = std::vector<int>;

inline bool has_label(const Labels& labels, int label) { return std::ranges::find(labels, label) != labels.end(); }

inline Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// The part of an equation that stands for one tensor.
struct EinsumTerm {
  EinsumTerm(const NodeContext& node, std::string_view text) : letters(text), ellipsis(letters.find("...")) {
    if (has_ellipsis()) letters.erase(ellipsis, 3);
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (!std::ranges::all_of(letters, is_letter))
      node.fail(fmt::format("the term {} may have only letters and one ellipsis", in_quotes(text)));
  }

  [[nodiscard]] bool has_ellipsis() const { return ellipsis != std::string::npos; }
  [[nodiscard]] Labels labels(size_t ellipsis_rank) const {
    Labels all(letters.begin(), letters.end());
    Labels unnamed(ellipsis_rank);
    std::iota(unnamed.begin(), unnamed.end(), -static_cast<int>(ellipsis_rank));
    if (has_ellipsis()) all.insert(all.begin() + ellipsis, unnamed.begin(), unnamed.end());
    return all;
  }

  std::string letters;
  size_t ellipsis;
};

/// An ellipsis, then the letters that occur once, in order.
inline std::string implicit_output(std::string inputs) {
  std::erase_if(inputs, [](char c) { return c == '.' || c == ','; });
  std::ranges::sort(inputs);
  std::string output = "...";
  for (size_t index = 0; index < inputs.size(); ++index) {
    const char letter = inputs[index];
    if ((index == 0 || inputs[index - 1] != letter) && inputs[index + 1] != letter) output += letter;
  }
  return output;
}

struct Equation {
  /// `rank_of(index, term)` gives an input's rank, which fits its term.
  template <class RankOf> Equation(const NodeContext& node, RankOf rank_of) {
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

  std::vector<Labels> inputs;
  Labels output;
};

}  // namespace onnxray::ops
