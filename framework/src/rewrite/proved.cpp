#include "rewrite/proved.h"

#include <fmt/format.h>

#include "onnxray/diagnostics.h"

namespace onnxray::detail {
namespace {

struct ProvedAttribute {
  Proved operator()(int64_t integer) const { return Dim(integer); }
  Proved operator()(float real) const { return real; }
  Proved operator()(const std::string& text) const { return text; }
  template <class Item> Proved operator()(const std::vector<Item>& list) const {
    ProvedItems items;
    items.reserve(list.size());
    for (const Item& item : list) items.push_back((*this)(item));
    return Proved::list(std::move(items));
  }
  Proved operator()(std::monostate /*nothing*/) const { return Absent(); }
  template <class Other> Proved operator()(const Other& /*tensor, graph or type*/) const { return {}; }
};

struct ProvedText {
  std::string operator()(Unproved /*nothing*/) const { return "unknown"; }
  std::string operator()(Absent /*nothing*/) const { return "absent"; }
  std::string operator()(const Dim& dim) const { return printable(dim.to_string()); }
  std::string operator()(const std::string& text) const { return printable(text); }
  std::string operator()(const Value* value) const { return in_quotes(value->name()); }
  std::string operator()(const Node* node) const { return node->place(); }
  std::string operator()(const ProvedList& list) const {
    const size_t most_shown = depth < 2 ? 8 : 0;
    std::vector<std::string> texts;
    for (size_t i = 0; i < list->size() && i < most_shown; ++i) texts.push_back(ProvedText{depth + 1}.of((*list)[i]));
    if (list->size() > most_shown) texts.emplace_back("...");
    return fmt::format("[{}]", fmt::join(texts, ", "));
  }
  template <class Plain> std::string operator()(const Plain& plain) const { return fmt::format("{}", plain); }
  [[nodiscard]] std::string of(const Proved& proved) const {
    return std::visit(*this, static_cast<const Proved::variant&>(proved));
  }

  int depth = 0;
};

}  // namespace

Proved Proved::of(const AttributeValue& attribute) { return std::visit(ProvedAttribute(), attribute); }

std::optional<int64_t> Proved::integer() const {
  const Dim* dim = as<Dim>();
  return dim != nullptr && dim->is_integer() ? std::optional(dim->integer()) : std::nullopt;
}

std::optional<double> Proved::real() const {
  if (const auto* single = as<float>()) return *single;
  if (const auto* number = as<double>()) return *number;
  return integer();
}

const ProvedItems* Proved::items() const {
  static const ProvedItems none;
  return as<ProvedList>() != nullptr ? as<ProvedList>()->get() : as<Absent>() != nullptr ? &none : nullptr;
}

Unproved Proved::unproved() const {
  if (const auto* own = as<Unproved>()) return *own;
  const Dim* dim = as<Dim>();
  return {dim != nullptr && !dim->is_integer() && !dim->is_unknown() && dim->is_exact()};
}

std::string Proved::to_string() const { return ProvedText().of(*this); }

bool Junction::add(const Proved& operand) {
  if (operand.is(decisive_)) {
    result_ = decisive_;
  } else if (!operand.is(!decisive_) && !result_.is(decisive_)) {
    result_ = Unproved{result_.unproved().needs_sizes || operand.unproved().needs_sizes};
  }
  return result_.is(decisive_);
}

std::optional<std::string> type_name(const Type& type) {
  using enum Type::Kind;
  const std::string element(name_of(type.element_type));
  const std::optional<std::string> inner = type.inner ? type_name(*type.inner) : std::nullopt;
  if (type.kind == Opaque) return "opaque";
  if (inner && type.kind != Map) return (type.kind == Sequence ? "seq(" : "optional(") + *inner + ")";
  if (type.element_type == ElementType::Unknown) return std::nullopt;
  if (type.kind == Map) return inner ? std::optional("map(" + element + "," + *inner + ")") : std::nullopt;
  return type.kind == SparseTensor ? "sparse(" + element + ")" : element;
}

std::vector<std::string> element_type_names() {
  std::vector<std::string> names;
  for (int number = 1; name_of(static_cast<ElementType>(number)) != "?"; ++number)
    names.emplace_back(name_of(static_cast<ElementType>(number)));
  return names;
}

}  // namespace onnxray::detail
