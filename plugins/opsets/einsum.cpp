// Einsum of one or two operands in terms of Transpose, ReduceSum and MatMul.

#include <algorithm>

#include "rules.h"

namespace onnxray::opsets {
namespace {

/// A tensor with a letter for each axis.
struct Term {
  const Value* value;
  std::string letters;
};

bool has(const std::string& letters, char letter) { return letters.find(letter) != std::string::npos; }

/// Gives the term the axes of `order`, with size 1 for a letter that it lacks.
const Value* arranged(NodeEditor& edit, const Term& term, const std::string& order) {
  Integers permutation;
  Integers added;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    const bool is_own = has(term.letters, order[axis]);
    (is_own ? permutation : added).push_back(static_cast<int64_t>(is_own ? term.letters.find(order[axis]) : axis));
  }
  return edit.unsqueeze(std::ranges::is_sorted(permutation) ? term.value : edit.transpose(term.value, permutation),
                        added);
}

Term summed(NodeEditor& edit, const Term& term, const std::string& kept) {
  Integers axes;
  std::string letters;
  for (int64_t axis = 0; const char letter : term.letters) {
    if (has(kept, letter)) letters += letter;
    if (!has(kept, letter)) axes.push_back(axis);
    ++axis;
  }
  return {edit.reduce("ReduceSum", term.value, axes, false), letters};
}

/// MatMul sums over one letter, and takes one of each operand's own for its rows and columns. It broadcasts the others.
Term product_of(NodeEditor& edit, const Term& a, const Term& b, const std::string& result) {
  std::string inner;
  std::ranges::copy_if(a.letters, std::back_inserter(inner), [&](char letter) { return !has(result, letter); });
  if (inner.empty()) return {edit.make("Mul", {arranged(edit, a, result), arranged(edit, b, result)}), result};
  require(inner.size() == 1, "it sums products over several axes");
  const auto last_own = [&](const Term& own, const Term& other, char fallback) {
    const auto found = std::find_if(own.letters.rbegin(), own.letters.rend(),
                                    [&](char letter) { return !has(other.letters, letter); });
    return found != own.letters.rend() ? *found : fallback;
  };
  const char row = last_own(a, b, '<');
  const char column = last_own(b, a, '>');
  std::string batch = result;
  std::erase_if(batch, [&](char letter) { return letter == row || letter == column; });
  Term product{edit.make("MatMul", {arranged(edit, a, batch + row + inner), arranged(edit, b, batch + inner + column)}),
               batch};
  Integers idle;
  for (int64_t axis = std::ssize(batch); const char letter : {row, column}) {
    if (has(result, letter)) product.letters += letter;
    if (!has(result, letter)) idle.push_back(axis);
    ++axis;
  }
  product.value = edit.squeeze(product.value, idle);
  return product;
}

/// Puts a digit in the place of each of the `count` axes that `...` stands for, the last one being 0.
std::string without_dots(std::string letters, int64_t count) {
  const size_t dots = letters.find("...");
  if (dots == std::string::npos) return letters;
  require(0 <= count && count <= 10, "its ellipsis stands for too many axes");
  return letters.replace(dots, 3, std::string("9876543210").substr(10 - count));
}

void einsum(NodeEditor& edit) {
  require(edit.node.inputs().size() <= 2, "it has more than two operands");
  if (is_floating(edit.type(edit.input(0)))) edit.rounds_otherwise();
  std::string equation = edit.text("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow);
  std::vector<Term> terms;
  std::map<char, std::vector<Dim>> sizes;
  for (const Value* input : edit.node.inputs()) {
    const std::string written = rest.substr(0, rest.find(','));
    rest.erase(0, written.size() + 1);
    const Shape shape = edit.shape(input);
    const std::string letters = without_dots(written, std::ssize(shape) + 3 - std::ssize(written));
    require(letters.size() == shape.size(), "its equation does not fit its operands");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      require(letters.find(letters[axis]) == axis, "it takes a diagonal");
      sizes[letters[axis]].push_back(shape[axis]);
    }
    terms.push_back({input, letters});
  }
  std::string result = "...";
  for (const auto& [letter, all] : sizes) {
    if (letter > '9' && all.size() == 1) result += letter;
  }
  const auto dotted = std::ranges::count_if(sizes, [](const auto& entry) { return entry.first <= '9'; });
  result = without_dots(arrow != std::string::npos ? equation.substr(arrow + 2) : result, dotted);
  for (const auto& [letter, all] : sizes)
    require(has(result, letter) || edit.proves(eq(all.front(), all.back())), "an axis that it sums over may broadcast");

  Term last = summed(edit, terms[0], terms.size() == 1 ? result : result + terms[1].letters);
  if (terms.size() == 2) last = product_of(edit, last, summed(edit, terms[1], result + terms[0].letters), result);
  edit.replace({arranged(edit, last, result)});
}

}  // namespace

void add_einsum(Decompositions& rules) { rules["Einsum"] = einsum; }

}  // namespace onnxray::opsets
