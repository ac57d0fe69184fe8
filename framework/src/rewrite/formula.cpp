#include "rewrite/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

#include "rewrite/evaluator.h"

namespace onnxray::detail {
namespace {

class FormulaParser {
 public:
  FormulaParser(Formula& formula, const Formula* match) : formula_(formula), match_(match), text_(formula.source) {}
  FormulaParser(Formula& formula, const Vocabulary& vocabulary)
      : formula_(formula), text_(formula.source), variables_(vocabulary.others), takes_any_attribute_(true) {
    formula.value_names = vocabulary.values;
  }

  void parse() {
    formula_.result = formula_.role == Role::Condition ? expression() : statements();
    if (position() != text_.size()) fail(position(), "expected the end");
    for (const auto& [name, term] : formula_.definitions) {
      if (!used_.contains(name)) fail(term.begin, "nothing uses " + in_quotes(name));
    }
    if (formula_.role != Role::Condition)
      check_outermost(formula_.result);
    else if (match_ != nullptr)
      check_is_test(formula_.result);
  }

 private:
  using Kind = Term::Kind;
  using Role = Formula::Role;

  [[noreturn]] void fail(size_t offset, const std::string& message) const { throw formula_.error_at(offset, message); }
  [[nodiscard]] bool is_match() const { return formula_.role == Role::Match; }
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_letter(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
  static bool has(const std::vector<std::string>& names, const std::string& name) {
    return std::ranges::count(names, name) != 0;
  }

  /// Where the next token starts. `at_` is where the last one ended.
  [[nodiscard]] size_t position() const { return std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }
  [[nodiscard]] char at(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }

  bool take(std::string_view token) {
    const size_t end = position() + token.size();
    const bool goes_on = is_letter(token[0]) && (is_letter(at(end)) || is_digit(at(end)));
    if (goes_on || !text_.substr(position()).starts_with(token)) return false;
    at_ = end;
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail(position(), "expected " + in_quotes(token));
  }

  /// Empty if none comes next. That of an operator has its domain in front.
  std::string name() {
    const size_t begin = position();
    if (!is_letter(at(begin + (at(begin) == '$' ? 1 : 0)))) return {};
    for (at_ = begin + 1; is_letter(at(at_)) || is_digit(at(at_)) || (at(at_) == '.' && is_letter(at(at_ + 1)));) ++at_;
    return std::string(text_.substr(begin, at_ - begin));
  }

  /// The limit keeps the recursion over terms shallow.
  void count_term() {
    constexpr size_t most_terms = 500;
    if (++terms_ > most_terms) fail(position(), fmt::format("it has more than {} terms", most_terms));
    ++spelled_terms_;
  }

  /// Each definition could double the alternatives that have to be tried.
  void count_terms_of(const Term& name) {
    constexpr size_t most_terms = 100'000;
    if (const auto found = terms_of_.find(name.text); found != terms_of_.end()) spelled_terms_ += found->second;
    if (spelled_terms_ > most_terms)
      fail(name.begin, fmt::format("with its names spelled out, it has more than {} terms", most_terms));
  }

  /// One that ends with the last token.
  [[nodiscard]] Term made(Kind kind, size_t begin, std::string text = {}, std::vector<Term> operands = {}) const {
    return {kind, begin, at_, std::move(text), std::move(operands)};
  }

  template <class Item> std::vector<Term> list_until(std::string_view close, const Item& item) {
    std::vector<Term> items;
    while (!take(close)) {
      if (!items.empty() && !take(",")) fail(position(), "expected \",\" or " + in_quotes(close));
      items.push_back(item());
    }
    return items;
  }

  Term statements() {
    while (true) {
      const size_t begin = position();
      const std::string defined = name();
      if (defined.empty() || !take("=")) {
        at_ = begin;
        return choice();
      }
      const size_t earlier_terms = spelled_terms_;
      Term value = choice();
      terms_of_[defined] = spelled_terms_ - earlier_terms;
      if (defined == "_" || defined[0] == '$') fail(begin, in_quotes(defined) + " cannot be defined");
      if (has(names(&Formula::value_names), defined) || has(names(&Formula::attribute_names), defined))
        fail(begin, in_quotes(defined) + " is in use already");
      formula_.value_names.push_back(defined);
      formula_.definitions.emplace(defined, std::move(value));
      if (take(";") && position() != text_.size()) continue;
      used_.insert(defined);
      return made(Kind::Name, begin, defined);
    }
  }

  /// A number or list would never count as true.
  void check_is_test(const Term& term) const {
    static const std::vector<std::string> measures = {"rank", "shape", "size", "type", "value", "len", "product"};
    if (term.kind == Kind::Operation && (term.text == "and" || term.text == "or" || term.text == "not")) {
      for (const Term& operand : term.operands) check_is_test(operand);
    }
    const bool is_measure =
        term.kind == Kind::Function && has(measures, std::string(condition_functions()[term.integer].name));
    if (is_measure || term.kind == Kind::Integer || term.kind == Kind::Real || term.kind == Kind::Text ||
        term.kind == Kind::List)
      fail(term.begin, "expected a comparison");
  }

  void check_outermost(const Term& term) const {
    const Term* defined = term.kind == Kind::Name ? formula_.definition_of(term.text) : nullptr;
    if (defined != nullptr) return check_outermost(*defined);
    if (term.kind == Kind::Choice) {
      for (const Term& alternative : term.operands) check_outermost(alternative);
    } else if (term.kind != Kind::Call && (is_match() || term.kind != Kind::Name)) {
      fail(term.begin, "expected an operator");
    }
  }

  Term choice() {
    std::vector<Term> alternatives = {operand()};
    while (take("|")) alternatives.push_back(operand());
    const size_t begin = alternatives[0].begin;
    return alternatives.size() == 1 ? alternatives[0] : made(Kind::Choice, begin, {}, std::move(alternatives));
  }

  Term operand() {
    count_term();
    const size_t begin = position();
    if (is_match() && take("shared")) return made(Kind::Shared, begin, {}, {operand()});
    Term term = {Kind::Name};
    if (take("(")) {
      term = choice();
      expect(")");
    } else if (std::string word = name(); word.empty()) {
      term = primary();
      if (term.kind == Kind::Text) fail(begin, "text cannot be an input");
    } else if (at(position()) == '(' || at(position()) == '<') {
      term = call(begin, word);
    } else {
      term = made(Kind::Name, begin, std::move(word));
      use(term, &Formula::value_names, is_match());
      count_terms_of(term);
    }
    if (is_match() && take("?")) term.is_optional = true;
    return term;
  }

  Term call(size_t begin, const std::string& full_name) {
    const size_t dot = full_name.rfind('.');
    Term term = made(Kind::Call, begin, full_name.substr(dot + 1));
    if (dot != std::string::npos && full_name.substr(0, dot) != "ai.onnx") term.domain = full_name.substr(0, dot);
    if (take("<")) term.attributes = list_until(">", [&] { return attribute(); });
    expect("(");
    term.operands = list_until(")", [&] {
      const size_t start = position();
      if (!is_match() || !take("...")) return choice();
      if (at(position()) != ')') fail(position(), "expected \")\"");
      return made(Kind::Rest, start);
    });
    term.end = at_;
    return term;
  }

  Term attribute() {
    const size_t begin = position();
    const bool is_rest = take("...");
    const std::string key = is_rest && is_match() ? "" : name();
    if (key.empty() && !(is_rest && is_match())) fail(position(), "expected a name");
    if (is_rest) {
      if (!is_match()) use(made(Kind::Name, begin, key), &Formula::value_names, false);
      return made(Kind::Rest, begin, key);
    }
    expect("=");
    const size_t start = position();
    if (std::string word = is_match() ? name() : ""; !word.empty()) {
      const Term bound = made(Kind::Name, start, std::move(word));
      use(bound, &Formula::attribute_names, true);
      return made(Kind::Attribute, begin, key, {bound});
    }
    return made(Kind::Attribute, begin, key, {expression(sums)});
  }

  [[nodiscard]] std::vector<std::string> names(std::vector<std::string> Formula::*kind) const {
    std::vector<std::string> all = formula_.*kind;
    if (match_ != nullptr) all.insert(all.end(), (match_->*kind).begin(), (match_->*kind).end());
    return all;
  }

  /// Checks a name that stands for a value or else an attribute.
  void use(const Term& term, std::vector<std::string> Formula::*kind, bool may_be_new) {
    const bool is_value = kind == &Formula::value_names;
    const std::string& word = term.text;
    used_.insert(word);
    if (has(names(kind), word) || (may_be_new && word == "_") || (word[0] == '$' && !is_match())) return;
    if (has(names(is_value ? &Formula::attribute_names : &Formula::value_names), word))
      fail(term.begin,
           in_quotes(word) + (is_value ? " is an attribute, not a value" : " is a value, not an attribute"));
    if (word.find_first_of(".$") != std::string::npos) fail(term.begin, in_quotes(word) + " is no name for a value");
    if (!may_be_new) {
      const std::string lack = takes_any_attribute_ ? "no input or output is named " : "the formula has no ";
      fail(term.begin, lack + in_quotes(word) + did_you_mean(word, names(kind)));
    }
    (formula_.*kind).push_back(word);
  }

  /// The levels of precedence, from the loosest.
  enum Level : size_t { conditional, disjunction, conjunction, negation, comparison, sums, products, operands };

  /// The first of `signs` that comes next, or nothing.
  std::string take_any(std::initializer_list<const char*> signs) {
    const auto* sign = std::ranges::find_if(signs, [&](const char* token) { return take(token); });
    return sign == signs.end() ? "" : *sign;
  }

  Term expression(size_t level = conditional) {
    if (level == operands) return indexed();
    if (level == comparison) return chain();
    const size_t begin = position();
    if (level == negation && take("not")) {
      count_term();
      return made(Kind::Operation, begin, "not", {expression(negation)});
    }
    Term left = expression(level + 1);
    if (level == conditional && take("if")) {
      Term test = expression(disjunction);
      expect("else");
      return made(Kind::Operation, begin, "if", {std::move(left), std::move(test), expression()});
    }
    while (true) {
      std::string sign = level == disjunction   ? take_any({"or"})
                         : level == conjunction ? take_any({"and"})
                         : level == sums        ? take_any({"+", "-"})
                         : level == products    ? take_any({"*", "//", "/", "%"})
                                                : "";
      if (sign.empty()) return left;
      left = made(Kind::Operation, begin, std::move(sign), {left, expression(level + 1)});
    }
  }

  Term chain() {
    Term term = made(Kind::Comparison, position());
    term.operands.push_back(expression(sums));
    for (std::string sign; !(sign = take_any({"==", "!=", "<=", ">=", "<", ">", "in", "not"})).empty();) {
      if (sign == "not") expect("in");
      term.signs.push_back(sign == "not" ? "not in" : sign);
      term.operands.push_back(expression(sums));
    }
    term.end = at_;
    const auto gives_type = [](const Term& side) { return side.kind == Kind::Function && side.text == "type"; };
    if (std::ranges::any_of(term.operands, gives_type)) {
      for (const Term& side : term.operands) check_type_names(side);
    }
    return std::move(term.signs.empty() ? term.operands[0] : term);
  }

  void check_type_names(const Term& term) const {
    if (term.kind == Kind::List) {
      for (const Term& item : term.operands) check_type_names(item);
    }
    const std::vector<std::string> known = element_type_names();
    if (term.kind == Kind::Text && !term.text.ends_with(')') && !has(known, term.text))
      fail(term.begin, "there is no type " + in_quotes(term.text) + did_you_mean(term.text, known));
  }

  /// The name after a `for` in the brackets that have just been opened, or nothing. It is used before it is bound.
  std::string variable_ahead() {
    const size_t start = at_;
    std::string variable;
    for (int depth = 0; depth >= 0 && variable.empty() && position() < text_.size();) {
      const char next = at(position());
      if (const std::string word = name(); !word.empty()) {
        if (depth == 0 && word == "for") variable = name();
        continue;
      }
      depth += next == '(' || next == '[' ? 1 : next == ')' || next == ']' ? -1 : 0;
      const size_t last = next == '"' || next == '\'' ? text_.find(next, position() + 1) : position();
      at_ = std::min(last, text_.size() - 1) + 1;
    }
    at_ = start;
    return variable;
  }

  Term comprehension(const std::string& variable, std::string_view close) {
    const size_t begin = position();
    variables_.push_back(variable);
    std::vector<Term> parts = {expression()};
    variables_.pop_back();
    for (const std::string& word : {std::string("for"), variable, std::string("in")}) expect(word);
    const bool outer = std::exchange(takes_values_, true);
    parts.push_back(expression(disjunction));
    takes_values_ = outer;
    variables_.push_back(variable);
    if (take("if")) parts.push_back(expression(disjunction));
    variables_.pop_back();
    expect(close);
    return made(Kind::Comprehension, begin, variable, std::move(parts));
  }

  Term indexed() {
    const size_t begin = position();
    constexpr size_t deepest = 64;  // each takes a call for every level of precedence
    if (++brackets_ > deepest) fail(begin, fmt::format("its brackets are nested more than {} deep", deepest));
    Term term = primary();
    while (take("[")) {
      const auto bound = [&](char next, int64_t fallback) {
        return at(position()) == next ? Term{.kind = Kind::Integer, .integer = fallback} : expression(sums);
      };
      count_term();
      std::vector<Term> operands = {term, bound(':', 0)};
      const bool is_slice = take(":");
      if (is_slice) operands.push_back(bound(']', std::numeric_limits<int32_t>::max()));
      expect("]");
      term = made(Kind::Operation, begin, is_slice ? ":" : "[", std::move(operands));
    }
    --brackets_;
    return term;
  }

  Term primary() {
    count_term();
    const size_t begin = position();
    if (is_digit(at(begin)) || (at(begin) == '-' && is_digit(at(begin + 1)))) return number();
    if (take("-")) return made(Kind::Operation, begin, "-", {Term{Kind::Integer}, indexed()});
    if (take("[")) {
      if (const std::string variable = variable_ahead(); !variable.empty()) {
        Term list = comprehension(variable, "]");
        list.begin = begin;
        return list;
      }
      return made(Kind::List, begin, {}, list_until("]", [&] { return expression(); }));
    }
    if (take("(")) {
      Term inner = expression();
      expect(")");
      return inner;
    }
    if (at(begin) == '"' || at(begin) == '\'') {
      const size_t close = text_.find(at(begin), begin + 1);
      if (close == std::string_view::npos) fail(begin, "the quotes are not closed");
      at_ = close + 1;
      return made(Kind::Text, begin, std::string(text_.substr(begin + 1, close - begin - 1)));
    }
    const std::string word = name();
    if (word.empty()) fail(begin, "expected a name, a number or a list");
    if (is_match()) fail(begin, "expected a number; a condition can compare with " + in_quotes(word));
    if (take("(")) return function(begin, word);
    Term term = made(Kind::Name, begin, word);
    if (word == "opset" || has(variables_, word) || (takes_values_ && has(names(&Formula::value_names), word)))
      return term;
    use(term, &Formula::attribute_names, takes_any_attribute_);
    return term;
  }

  Term function(size_t begin, const std::string& word) {
    const std::span<const ConditionFunction> functions = condition_functions();
    const auto found = std::ranges::find(functions, word, &ConditionFunction::name);
    if (found == functions.end()) {
      std::vector<std::string> known;
      for (const ConditionFunction& function : functions) known.emplace_back(function.name);
      fail(begin, "there is no function " + in_quotes(word) + did_you_mean(word, known));
    }
    const std::string variable = variable_ahead();
    std::vector<Term> arguments = variable.empty() ? list_until(")", [&] { return argument(found->takes); })
                                                   : std::vector{comprehension(variable, ")")};
    if (arguments.size() != found->arguments)
      fail(begin, fmt::format("{} takes {}", word, found->arguments == 1 ? "one argument" : "two arguments"));
    Term term = made(Kind::Function, begin, word, std::move(arguments));
    term.integer = found - functions.begin();
    return term;
  }

  Term argument(ConditionFunction::Takes takes) {
    if (takes == ConditionFunction::Takes::Other) return expression();
    const size_t begin = position();
    const std::string word = name();
    if (word.empty()) fail(begin, "expected a name");
    const bool is_value = takes == ConditionFunction::Takes::Value || has(names(&Formula::value_names), word);
    if (is_value && !has(variables_, word)) {
      Term value = made(Kind::Name, begin, word);
      use(value, &Formula::value_names, false);
      return value;
    }
    at_ = begin;
    return indexed();
  }

  Term number() {
    const size_t begin = position();
    Term term = {Kind::Real, begin};
    const char* last = text_.data() + text_.size();
    const auto [end, error] = std::from_chars(text_.data() + begin, last, term.real);
    const auto [whole_end, whole_error] = std::from_chars(text_.data() + begin, last, term.integer);
    if (end == whole_end) term.kind = Kind::Integer;
    if ((end == whole_end ? whole_error : error) != std::errc()) fail(begin, "the number is out of range");
    term.end = at_ = end - text_.data();
    return term;
  }

  Formula& formula_;
  const Formula* match_ = nullptr;
  std::string_view text_;
  std::vector<std::string> variables_;  ///< the names that may stand for anything
  bool takes_any_attribute_ = false;
  bool takes_values_ = false;  ///< outside the arguments of functions
  size_t at_ = 0;
  size_t brackets_ = 0;
  size_t terms_ = 0;
  size_t spelled_terms_ = 0;
  std::map<std::string, size_t> terms_of_;  ///< of each definition, spelled out
  std::set<std::string> used_;
};

}  // namespace

Formula::Formula(std::string_view text, Role role, const Formula* match) : source(text), role(role) {
  FormulaParser(*this, match).parse();
}

Formula::Formula(std::string_view text, const Vocabulary& vocabulary) : source(text), role(Role::Condition) {
  FormulaParser(*this, vocabulary).parse();
}

const Term* Formula::definition_of(std::string_view name) const {
  const auto found = definitions.find(name);
  return found == definitions.end() ? nullptr : &found->second;
}

Error Formula::error_at(size_t offset, const std::string& message) const {
  constexpr std::array roles = {"formula", "condition", "replacement"};
  const std::string_view before = std::string_view(source).substr(0, offset);
  const size_t start = before.rfind('\n') + 1;
  const std::string line = start == 0 ? "" : fmt::format("line {}, ", std::ranges::count(before, '\n') + 1);
  return Error(Diagnostic{
      "",
      fmt::format("{}column {} of the {}: {}", line, offset - start + 1, roles[static_cast<size_t>(role)], message),
      {source.substr(start, source.find('\n', start) - start),
       std::string(printable(before.substr(start)).size(), ' ') + '^'}});
}

}  // namespace onnxray::detail
