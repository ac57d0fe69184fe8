// Matching a formula, and patterns as rewrites.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "rewrite/matcher.h"

namespace onnxray {
namespace detail {

Matcher::Matcher(const Pattern& pattern, const RewriteContext& context, const rewrites::RoundingGuard* rounding)
    : pattern_(pattern),
      formula_(*pattern.match_),
      context_(context),
      rounding_(rounding),
      explains_(context.explains()) {
  match.context_ = &context;
  match.formula_ = pattern.match_;
}

Proved Matcher::named(const std::string& name) {
  if (const Match::Binding* bound = match.find(name))
    return bound->value != nullptr ? Proved::of(bound->value) : Proved::of(bound->attribute);
  return name == "opset" ? Dim(match.root().opset()) : name[0] == '$' ? Proved() : Absent();
}

TensorPtr Matcher::content(const Value& value) const {
  const Inferred& inferred = known(value);
  return is_floating(inferred.type.element_type) ? rewrites::stored_constant(context_, &value) : inferred.content;
}

bool Matcher::match_at(const Term& term, const Node& root) {
  match.root_ = &root;
  match.bindings_.clear();
  taken_.clear();
  closeness = steps_ = passed_ = 0;
  if (formula_.result.kind == Term::Kind::Name) match.bindings_.push_back({formula_.result.text, root.output(0)});
  const Goal goal{&term, root.output(0), nullptr, false, nullptr};
  return solve(&goal);
}

bool Matcher::solve(const Goal* goal) {
  if (++steps_ > most_steps) return false;
  const size_t bound = match.bindings_.size();
  const size_t taken = taken_.size();
  if (goal == nullptr ? finish() : solve_term(*goal)) return true;
  match.bindings_.resize(bound);
  taken_.resize(taken);
  passed_ = 0;
  return false;
}

bool Matcher::solve_term(const Goal& goal) {
  using enum Term::Kind;
  const Term& term = *goal.term;
  if (goal.value == nullptr && term.is_optional) return term.kind == Name ? solve_name(goal) : solve(goal.next);
  if (term.kind == Choice || term.kind == Shared) {
    return std::ranges::any_of(term.operands, [&](const Term& operand) {
      const Goal inner{&operand, goal.value, goal.reader, goal.is_shared || term.kind == Shared, goal.next};
      return solve(&inner);
    });
  }
  if (goal.value == nullptr) return miss([&] { return goal.reader->place() + " has no " + formula_.text_of(term); });
  if (term.kind == Name) return solve_name(goal);
  if (term.kind == Call) return solve_call(goal);
  if (is_literal(goal)) return solve(goal.next);
  return miss([&] { return in_quotes(goal.value->name()) + " is not the constant " + formula_.text_of(term); });
}

bool Matcher::solve_name(const Goal& goal) {
  const std::string& name = goal.term->text;
  if (name == "_") return solve(goal.next);
  if (const Match::Binding* earlier = match.find(name)) {
    if (earlier->value == goal.value) return solve(goal.next);
    const auto text = [](const Value* value) { return value == nullptr ? "absent" : in_quotes(value->name()); };
    return miss(
        [&] { return fmt::format("{} would be both {} and {}", name, text(earlier->value), text(goal.value)); });
  }
  match.bindings_.push_back({name, goal.value});
  const Goal defined{formula_.definition_of(name), goal.value, goal.reader, goal.is_shared, goal.next};
  return solve(defined.term == nullptr || goal.value == nullptr ? goal.next : &defined);
}

bool Matcher::is_literal(const Goal& goal) {
  const Term& term = *goal.term;
  if (term.kind != Term::Kind::Integer && term.kind != Term::Kind::Real)
    return !is_floating(known(*goal.value).type.element_type) && are_equal(value_of(*goal.value), evaluate(term));
  return std::ranges::any_of(goal.reader->inputs(), [&](const Value* partner) {
    const auto found = rewrites::constant_scalar(context_, goal.value, partner == goal.value ? nullptr : partner);
    const ElementType type = rewrites::element_type_of(context_, goal.value);
    return found && (found == term.real || (is_floating(type) && term.kind == Term::Kind::Real &&
                                            found == rewrites::tensor_of_reals(type, {}, {term.real}).item<double>()));
  });
}

bool Matcher::solve_call(const Goal& goal) {
  const Term& call = *goal.term;
  const Node* node = goal.value->output_index() == 0 ? goal.value->producer() : nullptr;
  if (node == nullptr || node->op_type() != call.text || node->domain() != call.domain) {
    return miss([&] { return in_quotes(goal.value->name()) + " is not the result of " + call.text; });
  }
  taken_.push_back({node, goal.is_shared});
  const auto refuse = [&](std::string_view why) {
    return miss([&] { return node->place() + ' ' + std::string(why); });
  };
  if (!rewrites::is_op(context_, node, {call.domain, call.text})) return refuse("may not have its usual meaning");
  if (node->has_subgraphs()) return refuse("has subgraphs");
  if (std::ranges::any_of(node->outputs().subspan(1), std::identity())) return refuse("has more than one output");
  const bool has_rest = !call.operands.empty() && call.operands.back().kind == Term::Kind::Rest;
  const size_t count = call.operands.size() - (has_rest ? 1 : 0);
  if (!has_rest && std::ranges::any_of(node->inputs().subspan(std::min(count, node->inputs().size())), std::identity()))
    return refuse("has more inputs than the formula");
  if (!match_attributes(call, *node)) return false;

  const bool* commutes = context_.registry().find_trait<Commutative>(*node);
  const bool permutes = commutes != nullptr && *commutes && !has_rest && count == node->inputs().size();
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Goal> goals(count);
  do {
    for (size_t i = 0; i < count; ++i) {
      const Goal* next = i + 1 < count ? &goals[i + 1] : goal.next;
      goals[i] = {&call.operands[i], node->input(order[i]), node, goal.is_shared, next};
    }
    if (solve(goals.empty() ? goal.next : goals.data())) return true;
  } while (permutes && steps_ < most_steps && std::ranges::next_permutation(order).found);
  return false;
}

AttributeValue Matcher::default_of(const Operator* definition, const std::string& name) {
  if (definition == nullptr) return {};
  const auto found = std::ranges::find(definition->attributes, name, &Attribute::name);
  return found == definition->attributes.end() ? AttributeValue() : found->value;
}

bool Matcher::match_attributes(const Term& call, const Node& node) {
  const Operator* definition = context_.registry().find_operator(node);
  for (const Term& wanted : call.attributes) {
    if (wanted.kind == Term::Kind::Rest || formula_.text_of(wanted.operands[0]) == "_") continue;
    const Attribute* own = node.find_attribute(wanted.text);
    AttributeValue found = own != nullptr ? own->value : default_of(definition, wanted.text);
    const Term& term = wanted.operands[0];
    if (term.kind == Term::Kind::Name && match.find(term.text) == nullptr) {
      match.bindings_.push_back({term.text, nullptr, std::move(found)});
    } else if (!are_equal(Proved::of(found), evaluate(term))) {
      return miss([&] { return node.place() + " does not have " + formula_.text_of(wanted); });
    }
  }
  if (std::ranges::count(call.attributes, Term::Kind::Rest, &Term::kind) != 0) return true;
  return std::ranges::all_of(node.attributes(), [&](const Attribute& own) {
    return std::ranges::count(call.attributes, own.name, &Term::text) != 0 ||
           are_equal(Proved::of(own.value), Proved::of(default_of(definition, own.name))) || miss([&] {
             return node.place() + " has the attribute " + in_quotes(own.name) + ", which the formula does not mention";
           });
  });
}

bool Matcher::intermediates_are_private() {
  for (const auto& [node, is_shared] : std::span(taken_).subspan(1)) {
    const Operator* definition = is_shared ? context_.registry().find_operator(*node) : nullptr;
    if (definition != nullptr && definition->is_deterministic(*node)) continue;
    const Value& value = *node->output(0);
    const auto outside = std::ranges::find_if(
        value.uses(), [&](const Use& use) { return std::ranges::count(taken_, use.node, &Taken::node) == 0; });
    const auto refuse = [&](const std::string& why) { return miss([&] { return in_quotes(value.name()) + why; }); };
    if (&value.graph() != &match.root().graph()) return refuse(" is computed in an outer graph");
    if (value.is_output()) return refuse(" is an output of a graph");
    if (outside != value.uses().end()) return refuse(explains_ ? " is also read by " + outside->node->place() : "");
  }
  return true;
}

bool Matcher::passes(const Pattern::Callback& callback) {
  match.refusal_.clear();
  return callback(match) || miss([&] { return match.refusal_.empty() ? "its code declines it" : match.refusal_; });
}

bool Matcher::finish() {
  passed_ = 1;
  if (!intermediates_are_private()) return false;
  for (const auto& condition : pattern_.conditions_) {
    ++passed_;
    if (const auto* callback = std::get_if<Pattern::Callback>(&condition)) {
      if (!passes(*callback)) return false;
    } else if (const Formula& text = *std::get<0>(condition); !evaluate(text.result).is(true)) {
      return miss([&] {
        const auto [part, reasons] = explain(text);
        return fmt::format("{} is not proved{}{}", part, reasons.empty() ? "" : "; ", fmt::join(reasons, "; "));
      });
    }
  }
  if (rounding_ == nullptr) return true;
  ++passed_;
  if (!pattern_.is_exact_ && !rounding_->allows(match.root()))
    return miss([] { return "its result reaches a discontinuity such as Floor, so its rounding must not change"; });
  ++passed_;
  return pattern_.edit_ ? passes(pattern_.edit_) : replace();
}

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
