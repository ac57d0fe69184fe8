#include "operator_file/expression.h"

#include <algorithm>
#include <array>

#include "algebra/syntax.h"
#include "data/text_file.h"
#include "onnxray/diagnostics.h"

namespace onnxray::operator_file {
namespace {

using tools::trimmed;

size_t name_length(std::string_view text) {
  if (text.empty() || !algebra::starts_identifier(text[0])) return 0;
  const auto is_in_name = [](char c) { return algebra::starts_identifier(c) || algebra::is_digit(c); };
  return std::ranges::find_if_not(text, is_in_name) - text.begin();
}

/// Takes `(...)` or `[...]` from the front of `rest`, and gives what is inside.
std::optional<std::string_view> take_enclosed(std::string_view& rest, char opening, char closing) {
  if (!rest.starts_with(opening)) return std::nullopt;
  const size_t end = rest.find(closing);
  if (end == std::string_view::npos) throw Error("expected " + in_quotes({&closing, 1}) + " in " + in_quotes(rest));
  const std::string_view inside = trimmed(rest.substr(1, end - 1));
  rest.remove_prefix(end + 1);
  return inside;
}

/// `rest` starts with a name.
Reference take_reference(std::string_view& rest) {
  Reference reference{.name = std::string(rest.substr(0, name_length(rest)))};
  rest.remove_prefix(reference.name.size());
  if (reference.name == "min" || reference.name == "max" || reference.name == "broadcast") return reference;
  if (const auto argument = take_enclosed(rest, '(', ')'))
    reference.function = std::exchange(reference.name, *argument);
  reference.index = take_enclosed(rest, '[', ']');
  return reference;
}

Condition evaluate_comparison(std::string_view text, const Meanings& meanings) {
  using Compare = Condition (*)(const Dim&, const Dim&);
  constexpr std::array<std::pair<std::string_view, Compare>, 6> signs = {
      {{"==", eq}, {"!=", ne}, {"<=", le}, {">=", ge}, {"<", lt}, {">", gt}}};
  for (const auto& [sign, compare] : signs) {
    const std::vector<std::string> sides = split_outside_brackets(text, sign);
    if (sides.size() == 1) continue;
    if (sides.size() > 2) throw Error(in_quotes(text) + " has two comparisons; join them by `and`");
    const std::string& right = sides[1];
    if (right.size() < 2 || (right[0] != '\'' && right[0] != '"') || right.back() != right[0])
      return compare(evaluate_size(sides[0], meanings), evaluate_size(right, meanings));
    if (sign != "==" && sign != "!=") throw Error("text is compared by == or !=");
    return Condition(meanings.has_text(sides[0], right.substr(1, right.size() - 2)) == (sign == "=="));
  }
  throw Error("expected a comparison, but found " + in_quotes(text));
}

}  // namespace

bool is_plain_name(std::string_view text) { return !text.empty() && name_length(text) == text.size(); }

std::vector<std::string> split_outside_brackets(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  size_t start = 0;
  int depth = 0;
  char quote = '\0';
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != '\0' || c == '\'' || c == '"') {
      quote = quote == '\0' ? c : quote == c ? '\0' : quote;
    } else if (depth == 0 && i >= start && text.substr(i).starts_with(separator)) {
      parts.emplace_back(trimmed(text.substr(start, i - start)));
      start = i + separator.size();
    } else {
      depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    }
  }
  parts.emplace_back(trimmed(text.substr(start)));
  return parts;
}

std::vector<std::string> broadcast_tensors(std::string_view text) {
  constexpr std::string_view start = "broadcast(";
  if (!text.starts_with(start) || !text.ends_with(')')) return {};
  return split_outside_brackets(text.substr(start.size(), text.size() - start.size() - 1), ",");
}

std::optional<Reference> as_reference(std::string_view text) {
  if (name_length(text) == 0) return std::nullopt;
  Reference reference = take_reference(text);
  return text.empty() ? std::optional(std::move(reference)) : std::nullopt;
}

// A dimension's syntax takes any text in braces for a name.
Dim evaluate_size(std::string_view text, const Meanings& meanings) {
  std::string braced;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    const bool is_name = name_length(rest) > 0;
    if (is_name) take_reference(rest);
    if (!is_name) rest.remove_prefix(1);
    const std::string part(before.substr(0, before.size() - rest.size()));
    braced += is_name && !is_plain_name(part) ? '{' + part + '}' : part;
  }
  return Dim::parse(braced, [&](const std::string& name) {
    return meanings.size(as_reference(name).value_or(Reference{.name = name}));
  });
}

std::vector<Condition> evaluate_condition(std::string_view text, const Meanings& meanings) {
  const std::vector<std::string> clauses = split_outside_brackets(text, " and ");
  std::vector<Condition> all;
  for (const std::string& clause : clauses) {
    const bool is_grouped = clause.starts_with('(') && clause.ends_with(')') &&
                            clause.find(" or ") != std::string::npos &&
                            split_outside_brackets(clause, " or ").size() == 1;
    const std::vector<std::string> alternatives =
        split_outside_brackets(is_grouped ? clause.substr(1, clause.size() - 2) : clause, " or ");
    if (clauses.size() > 1 && alternatives.size() > 1 && !is_grouped)
      throw Error("beside `and`, an `or` needs parentheses: a and (b or c)");
    Condition& any = all.emplace_back(false);
    for (const std::string& alternative : alternatives) any |= evaluate_comparison(alternative, meanings);
  }
  return all;
}

}  // namespace onnxray::operator_file
