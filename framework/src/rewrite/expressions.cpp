// The values of expressions in a pattern's conditions and attributes, as far as they are proved.

#include <fmt/format.h>

#include <algorithm>

#include "rewrite/matcher.h"

namespace onnxray::detail {
namespace {

std::optional<int64_t> as_integer(const Proved& proved) {
  const Dim* dim = std::get_if<Dim>(&proved);
  return dim != nullptr && dim->is_integer() ? std::optional(dim->integer()) : std::nullopt;
}

std::optional<double> as_real(const Proved& proved) {
  if (const auto* single = std::get_if<float>(&proved)) return *single;
  if (const auto* real = std::get_if<double>(&proved)) return *real;
  return as_integer(proved);
}

Proved list_of(const std::vector<Proved>& items) {
  Shape sizes;
  std::vector<float> reals;
  for (const Proved& item : items) {
    if (const Dim* dim = std::get_if<Dim>(&item)) sizes.push_back(*dim);
    if (const auto real = as_real(item)) reals.push_back(static_cast<float>(*real));
  }
  return sizes.size() == items.size() ? sizes : reals.size() == items.size() ? reals : Proved();
}

/// An index or a slice, as in Python.
Proved part_of(const std::vector<Proved>& operands) {
  const Shape* list = std::get_if<Shape>(operands.data());
  std::optional<int64_t> first = as_integer(operands[1]);
  std::optional<int64_t> last = as_integer(operands.back());
  if (list == nullptr || !first || !last) return {};
  const int64_t size = std::ssize(*list);
  for (int64_t* bound : {&*first, &*last}) *bound += *bound < 0 ? size : 0;
  if (operands.size() == 2) return *first >= 0 && *first < size ? (*list)[*first] : Proved();
  const int64_t begin = std::clamp<int64_t>(*first, 0, size);
  return Shape(list->begin() + begin, list->begin() + std::clamp(*last, begin, size));
}

Proved arithmetic(std::string_view sign, const Proved& a, const Proved& b) {
  if (sign == "+" && holds_alternative<Shape>(a) && holds_alternative<Shape>(b)) {
    Shape joined = get<Shape>(a);
    joined.insert(joined.end(), get<Shape>(b).begin(), get<Shape>(b).end());
    return joined;
  }
  const auto calculate = [&](const auto& x, const auto& y) {
    return sign == "+" ? x + y : sign == "-" ? x - y : x * y;
  };
  const bool divides = sign == "//" || sign == "%";
  if (sign != "/" && holds_alternative<Dim>(a) && holds_alternative<Dim>(b)) {
    const auto& [x, y] = std::tie(get<Dim>(a), get<Dim>(b));
    return !divides ? calculate(x, y) : y == 0 ? Proved() : sign == "%" ? mod(x, y) : floor_div(x, y);
  }
  const std::optional<double> x = as_real(a);
  const std::optional<double> y = as_real(b);
  return !x || !y || divides ? Proved() : sign == "/" ? *x / *y : calculate(*x, *y);
}

struct ProvedText {
  std::string operator()(std::monostate /*nothing*/) const { return "unknown"; }
  std::string operator()(const Dim& dim) const { return dim.to_string(); }
  std::string operator()(const Shape& shape) const { return to_string(shape); }
  std::string operator()(const std::vector<float>& reals) const { return fmt::format("[{}]", fmt::join(reals, ", ")); }
  template <class Plain> std::string operator()(const Plain& plain) const { return fmt::format("{}", plain); }
};

}  // namespace

Proved Matcher::proved_of(const AttributeValue& attribute) {
  if (const auto* integer = std::get_if<int64_t>(&attribute)) return Dim(*integer);
  if (const auto* real = std::get_if<float>(&attribute)) return *real;
  if (const auto* text = std::get_if<std::string>(&attribute)) return *text;
  if (const auto* integers = std::get_if<Sizes>(&attribute)) return Shape(integers->begin(), integers->end());
  const auto* reals = std::get_if<std::vector<float>>(&attribute);
  return reals != nullptr ? *reals : Proved();
}

Proved Matcher::function_of(std::string_view function, const Value* value) const {
  if (function == "is_absent") return value == nullptr;
  if (function == "is_constant") return value != nullptr && context_.is_constant(*value);
  const ElementType type = rewrites::element_type_of(context_, value);
  if (function == "type") return type == ElementType::Unknown ? Proved() : std::string(name_of(type));
  const Shape* shape = rewrites::shape_of(context_, value);
  if (shape == nullptr) return {};
  if (function == "shape") return *shape;
  if (function != "value") return function == "rank" ? Dim(std::ssize(*shape)) : product(*shape);
  if (is_floating(type)) {
    const std::optional<double> number = rewrites::constant_scalar(context_, value, value);
    return !number ? Proved() : type == ElementType::Double ? Proved(*number) : static_cast<float>(*number);
  }
  const std::optional<Shape> sizes = shape->size() <= 1 ? rewrites::known_sizes(context_, value) : std::nullopt;
  return !sizes ? Proved() : shape->empty() ? Proved(sizes->front()) : *sizes;
}

bool Matcher::proves(std::string_view relation, const Proved& a, const Proved& b) const {
  if (relation == "<" || relation == "<=") return proves(relation == "<" ? ">" : ">=", b, a);
  const Node& root = match.root();
  if (holds_alternative<Dim>(a) && holds_alternative<Dim>(b)) {
    const auto compare = relation == "==" ? eq : relation == "!=" ? ne : relation == ">" ? gt : ge;
    const Condition condition = compare(get<Dim>(a), get<Dim>(b));
    return !condition.is_false() && rewrites::holds_at(context_, root, condition);
  }
  if (std::optional<double> x = as_real(a), y = as_real(b); x && y) {
    if (holds_alternative<float>(a) || holds_alternative<float>(b))
      x = static_cast<float>(*x), y = static_cast<float>(*y);
    return relation == "==" ? x == y : relation == "!=" ? x != y : relation == ">" ? x > y : x >= y;
  }
  if (a.index() != b.index() || a.index() == 0 || relation[0] == '>') return false;
  if (!holds_alternative<Shape>(a)) return (a == b) == (relation == "==");
  const auto in_step = [&](const Dim& x, const Dim& y) { return proves(relation, x, y) == (relation == "=="); };
  return std::ranges::equal(get<Shape>(a), get<Shape>(b), in_step) == (relation == "==");
}

Proved Matcher::evaluate(const Term& term) const {
  using enum Term::Kind;
  if (term.kind == Integer) return Dim(term.integer);
  if (term.kind == Real) return term.real;
  if (term.kind == Text) return term.text;
  if (term.kind == Name) {
    const Match::Binding* bound = match.find(term.text);
    return bound != nullptr ? proved_of(bound->attribute) : term.text == "opset" ? Dim(match.root().opset()) : Proved();
  }
  const std::string& sign = term.text;
  const auto holds = [&](const Term& operand) { return is_true(evaluate(operand)); };
  if (sign == "and") return std::ranges::all_of(term.operands, holds);
  if (sign == "or") return std::ranges::any_of(term.operands, holds);
  if (term.kind == Operation && term.operands.size() == 1) return function_of(sign, match[term.operands[0].text]);
  std::vector<Proved> operands;
  operands.reserve(term.operands.size());
  for (const Term& operand : term.operands) operands.push_back(evaluate(operand));
  if (term.kind == List) return list_of(operands);
  if (sign == "[" || sign == ":") return part_of(operands);
  const bool compares = sign.find_first_of("=<>") != std::string::npos;
  return compares ? proves(sign, operands[0], operands[1]) : arithmetic(sign, operands[0], operands[1]);
}

std::string Matcher::why_unproved(const Formula& condition, const Term& term) const {
  if (term.text == "and") return why_unproved(condition, term.operands[is_true(evaluate(term.operands[0])) ? 1 : 0]);
  std::string text = condition.text_of(term) + " is not proved";
  if (term.operands.size() != 2 || term.text == "or") return text;
  for (const Term& side : term.operands) {
    if (side.kind == Term::Kind::Name || side.kind == Term::Kind::Operation)
      text += fmt::format("; {} is {}", condition.text_of(side), std::visit(ProvedText(), evaluate(side)));
  }
  return text;
}

}  // namespace onnxray::detail
