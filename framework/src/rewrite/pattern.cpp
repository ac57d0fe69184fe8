// Patterns, and their registration as rewrites.

#include <algorithm>

#include "rewrite/matcher.h"

namespace onnxray {
namespace detail {
namespace {

void check_calls(const Formula& formula, const Term& term, const Registry& registry) {
  for (const Term& operand : term.operands) check_calls(formula, operand, registry);
  if (term.kind != Term::Kind::Call) return;
  std::vector<std::string> neighbours;
  std::vector<std::string> attributes;
  std::optional<size_t> most_inputs;
  size_t least_inputs = Operator::many;
  for (const Operator* definition : registry.operators()) {
    if (definition->domain != term.domain) continue;
    neighbours.push_back(definition->name);
    if (definition->name != term.text) continue;
    most_inputs = std::max(most_inputs.value_or(0), definition->max_inputs);
    least_inputs = std::min(least_inputs, definition->min_inputs);
    for (const Attribute& attribute : definition->attributes) attributes.push_back(attribute.name);
  }
  // Only the plugin that states a domain's newest opset claims to know all of it.
  if (!registry.newest_opset(term.domain)) return;
  if (!most_inputs)
    throw formula.error_at(term.begin, "there is no " + in_quotes(term.text) + did_you_mean(term.text, neighbours));
  if (term.operands.size() > *most_inputs && term.operands[*most_inputs].kind != Term::Kind::Rest)
    throw formula.error_at(term.operands[*most_inputs].begin, term.text + " does not have that many inputs");
  if (term.operands.size() < least_inputs && (term.operands.empty() || term.operands.back().kind != Term::Kind::Rest))
    throw formula.error_at(term.begin, term.text + " has more inputs");
  for (const Term& attribute : term.attributes) {
    if (attribute.kind == Term::Kind::Rest || std::ranges::count(attributes, attribute.text) != 0) continue;
    throw formula.error_at(attribute.begin, term.text + " has no attribute " + in_quotes(attribute.text) +
                                                did_you_mean(attribute.text, attributes));
  }
}

/// The result, without the name that it may have.
const Term& outermost(const Formula& formula) {
  return formula.result.kind == Term::Kind::Name ? *formula.definition_of(formula.result.text) : formula.result;
}

/// The operators that a node must be one of to match.
void add_roots(const Formula& formula, const Term& term, std::vector<std::string_view>& names) {
  if (term.kind == Term::Kind::Call) return names.push_back(term.text);
  if (term.kind == Term::Kind::Name) return add_roots(formula, *formula.definition_of(term.text), names);
  for (const Term& alternative : term.operands) add_roots(formula, alternative, names);
}

}  // namespace
}  // namespace detail

using detail::Formula;

const Match::Binding* Match::find(std::string_view name) const {
  const auto found = std::find_if(bindings_.rbegin(), bindings_.rend(), [&](auto& each) { return each.name == name; });
  return found == bindings_.rend() ? nullptr : &*found;
}

const Value* Match::operator[](std::string_view name) const {
  if (const Binding* found = find(name)) return found->value;
  if (std::ranges::count(formula_->value_names, name) != 0) return nullptr;
  throw Error("the formula has no " + in_quotes(name) + did_you_mean(name, formula_->value_names));
}

const Node* Match::node(std::string_view name) const {
  const Value* value = (*this)[name];
  return value == nullptr ? nullptr : value->producer();
}

Pattern::Pattern(std::string_view match, std::string_view replacement)
    : match_(std::make_shared<Formula>(match, Formula::Role::Match)) {
  if (!replacement.empty())
    replacement_ = std::make_shared<Formula>(replacement, Formula::Role::Replacement, match_.get());
}

Pattern& Pattern::where(std::string_view condition) {
  conditions_.emplace_back(std::make_shared<const Formula>(condition, Formula::Role::Condition, match_.get()));
  return *this;
}

Pattern& Pattern::where(Callback condition) {
  conditions_.emplace_back(std::move(condition));
  return *this;
}

Pattern& Pattern::replace(Callback edit) {
  edit_ = std::move(edit);
  return *this;
}

Pattern& Pattern::exact() {
  is_exact_ = true;
  return *this;
}

void Pattern::apply(RewriteContext& context, const rewrites::RoundingGuard& rounding) const {
  if (!replacement_ && !edit_) throw Error("the pattern has no replacement");
  const detail::Term& whole = detail::outermost(*match_);
  detail::Matcher matcher(*this, context, &rounding);
  for (const detail::Term& term :
       whole.kind == detail::Term::Kind::Choice ? std::span(whole.operands) : std::span(&whole, 1)) {
    std::vector<std::string_view> roots;
    detail::add_roots(*match_, term, roots);
    rewrites::for_each_node(context, [&](const Node& node) {
      if (std::ranges::count(roots, node.op_type()) == 0 || node.output(0) == nullptr) return false;
      const bool is_replaced = matcher.match_at(term, node);
      if (is_replaced) context.explain(node, "", std::numeric_limits<size_t>::max());
      if (matcher.closeness != 0) context.explain(node, matcher.reason, matcher.closeness);
      return is_replaced;
    });
  }
}

std::optional<Match> Pattern::match(const RewriteContext& context, const Value* value) const {
  if (value == nullptr || value->producer() == nullptr || value->output_index() != 0) return std::nullopt;
  detail::Matcher matcher(*this, context, nullptr);
  if (!matcher.match_at(detail::outermost(*match_), *value->producer())) return std::nullopt;
  return std::move(matcher.match);
}

void Pattern::check(const Registry& registry) const {
  for (const Formula* formula : {match_.get(), replacement_.get()}) {
    if (formula == nullptr) continue;
    detail::check_calls(*formula, formula->result, registry);
    for (const auto& [name, term] : formula->definitions) detail::check_calls(*formula, term, registry);
  }
}

PatternBuilder Registry::pattern(std::string_view name, std::string_view match, std::string_view replacement) {
  const std::string place = "pattern " + in_quotes(name);
  try {
    const auto pattern = std::make_shared<Pattern>(match, replacement);
    const auto run = [pattern](RewriteContext& context) {
      pattern->check(context.registry());  // only now are all plugins loaded
      if (!rewrites::refers_to_its_graph(context.model())) pattern->apply(context);
    };
    const std::string text = std::string(match) + (replacement.empty() ? "" : " into ") + std::string(replacement);
    return {place, pattern, rewrite(name).description(text).run(run)};
  } catch (const Error& error) {
    throw error.at(place);
  }
}

PatternBuilder& PatternBuilder::where(std::string_view condition) {
  try {
    return after(pattern_->where(condition));
  } catch (const Error& error) {
    throw error.at(place_);
  }
}

}  // namespace onnxray
