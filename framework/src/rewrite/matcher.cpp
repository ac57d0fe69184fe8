#include "rewrite/matcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace onnxray::detail {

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

}  // namespace onnxray::detail
