#include "targets/node_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "onnxray/flow/walk.h"
#include "rewrite/evaluator.h"

namespace onnxray::tools::targets {
namespace {

using detail::Proved;

Proved present_values(std::span<const Value* const> values) {
  detail::ProvedItems items;
  for_each_present(values, [&](const Value& value) { items.emplace_back(&value); });
  return Proved::list(std::move(items));
}

/// One node against one form.
class FormCheck final : detail::Evaluator {
 public:
  FormCheck(const ModelView& view, const Node& node, const Form& form) : view_(view), node_(node), form_(form) {}

  std::vector<Shortfall> shortfalls() && {
    for (const auto& [name, types] : form_.types) {
      for (const Value* value : values_named(name)) check_type(*value, types);
      check_one_type(name, types.place);
    }
    for (const auto& [name, place] : form_.constants) {
      for (const Value* value : values_named(name)) check_constant(*value, name, place);
    }
    for (const Expression& condition : form_.conditions) check(condition);
    for (const Expression& condition : view_.profile.conditions) check(condition);
    std::ranges::stable_sort(found_, std::greater(), &Shortfall::is_refuted);
    return std::move(found_);
  }

 private:
  /// Those that are present.
  [[nodiscard]] std::vector<const Value*> values_named(std::string_view name) const {
    std::vector<const Value*> values;
    for (const auto& [ports, all] : {std::pair(&form_.inputs, node_.inputs()), {&form_.outputs, node_.outputs()}}) {
      for (size_t i = 0; i < all.size(); ++i) {
        if (all[i] != nullptr && ports->name_at(i) == name) values.push_back(all[i]);
      }
    }
    return values;
  }

  [[nodiscard]] std::optional<std::string> type_of(const Value& value) const {
    const std::optional<std::string> proved = detail::type_name(known(value).type);
    return proved ? proved : detail::type_name(value.declared_type());
  }

  void check_type(const Value& value, const Stated<TypeNames>& allowed) {
    const std::optional<std::string> type = type_of(value);
    if (type && std::ranges::count(allowed.content, *type) != 0) return;
    // Values of one name mostly have one type, and it is enough to say it once.
    if (!refused_types_.emplace(&allowed, type.value_or("")).second) return;
    constexpr size_t most_shown = 12;
    const std::span shown = std::span(allowed.content).first(std::min(allowed.content.size(), most_shown));
    const size_t hidden = allowed.content.size() - shown.size();
    add(type.has_value(), allowed.place,
        fmt::format("the type of {} is {}, and the target takes {}{}", in_quotes(value.name()),
                    type.value_or("unknown"), fmt::join(shown, ", "),
                    hidden == 0 ? "" : fmt::format(" and {} more", hidden)));
  }

  /// A name that the form lists for several inputs is a type variable.
  void check_one_type(const std::string& name, const std::string& place) {
    const Value* first = nullptr;
    for (size_t i = 0; i < std::min(form_.inputs.names.size(), node_.inputs().size()); ++i) {
      const Value* input = node_.input(i);
      if (input == nullptr || form_.inputs.names[i] != name || !type_of(*input)) continue;
      if (first == nullptr) first = input;
      if (type_of(*input) == type_of(*first)) continue;
      return add(true, place,
                 fmt::format("{} is {} and {} is {}, and the target takes them in one type", in_quotes(first->name()),
                             type_of(*first).value(), in_quotes(input->name()), type_of(*input).value()));
    }
  }

  void check_constant(const Value& value, const std::string& name, const std::string& place) {
    const Proved result = is_constant(value);
    if (result.is(true)) return;
    const char* why = !result.is(false)     ? "depends on input sizes; bind them with --dim"
                      : value.initializer() ? "is an input that a caller may replace; pass --constant-weights"
                                            : "is not one";
    add(result.is(false), place, fmt::format("{} must be a constant, but {} {}", name, in_quotes(value.name()), why));
  }

  void check(const Expression& condition) {
    const Proved result = evaluate(condition.content->result);
    if (result.is(true)) return;
    const auto [part, facts] = explain(*condition.content);
    const bool needs_sizes = result.unproved().needs_sizes;
    const char* verdict = result.is(false) ? "is false" : needs_sizes ? "is not proved for all sizes" : "is not proved";
    add(result.is(false), condition.place,
        fmt::format("{} {}{}{}{}", printable(part), verdict, facts.empty() ? "" : ": ", fmt::join(facts, ", "),
                    needs_sizes ? "; bind them with --dim" : ""));
  }

  void add(bool is_refuted, const std::string& place, const std::string& message) {
    found_.push_back({message + citation(place), is_refuted});
  }

  Proved named(const std::string& name) override {
    if (name == "opset") return Dim(node_.opset());
    if (name == "inputs" || name == "outputs")
      return present_values(name == "inputs" ? node_.inputs() : node_.outputs());
    if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
    for (const auto* definitions : {&form_.definitions, &view_.profile.definitions}) {
      const auto found = std::ranges::find(*definitions, name, &Definition::name);
      if (found == definitions->end()) continue;
      defined_[name] = detail::attribute_or_default(view_.registry, node_, name);  // what it means in its own text
      return defined_[name] = evaluate_apart(found->expression.content->result);
    }
    if (const std::vector<const Value*> values = values_named(name); !values.empty()) return values.front();
    const bool is_port =
        std::ranges::count(form_.inputs.names, name) + std::ranges::count(form_.outputs.names, name) > 0;
    return is_port ? detail::Absent() : detail::attribute_or_default(view_.registry, node_, name);
  }

  Proved is_constant(const Value& value) override { return view_.is_constant(value); }
  [[nodiscard]] const Inferred& known(const Value& value) const override { return view_.shapes[value]; }
  [[nodiscard]] const Facts& facts() const override { return view_.shapes.facts(node_.graph()); }
  [[nodiscard]] const Registry& registry() const override { return view_.registry; }

  const ModelView& view_;
  const Node& node_;
  const Form& form_;
  std::map<std::string, Proved> defined_;
  std::set<std::pair<const void*, std::string>> refused_types_;
  std::vector<Shortfall> found_;
};

Shortfall opset_shortfall(const Node& node, const Entry& entry) {
  std::vector<OpsetRange> ranges;
  for (const Form& form : entry.forms) ranges.push_back(form.opsets.content);
  std::ranges::sort(ranges, {}, &OpsetRange::first);
  std::vector<std::string> texts;
  for (size_t i = 0; i < ranges.size();) {
    OpsetRange joined = ranges[i];
    while (++i < ranges.size() && ranges[i].first - 1 <= joined.last)
      joined.last = std::max(joined.last, ranges[i].last);
    texts.push_back(opsets_text(joined));
  }
  return {fmt::format("the model has opset {}, and the target takes this operator in {}{}", node.opset(),
                      fmt::join(texts, " and "), citation(entry.forms[0].opsets.place))};
}

}  // namespace

std::vector<Shortfall> shortfalls_of(const ModelView& view, const Node& node) {
  const Entry* entry = view.profile.find(node);
  if (entry == nullptr) {
    const std::string name = printable(OperatorName{node.domain(), node.op_type()}.to_string());
    if (node.graph().model().find_function(node) == nullptr) return {{"the target has no operator " + name}};
    if (view.profile.inlines_functions) return {};
    return {{"the target does not inline functions, and has no operator " + name}};
  }
  const bool may_fold = std::ranges::none_of(entry->forms, &Form::is_checked_when_folded);
  if (may_fold && view.is_folded(node)) return {};
  const auto distance = [](const std::vector<Shortfall>& shortfalls) {
    return std::pair(std::ranges::count_if(shortfalls, &Shortfall::is_refuted), shortfalls.size());
  };
  std::vector<Shortfall> closest;
  for (const Form& form : entry->forms) {
    if (!form.opsets.content.contains(node.opset())) continue;
    std::vector<Shortfall> shortfalls = FormCheck(view, node, form).shortfalls();
    if (shortfalls.empty()) return {};
    if (closest.empty() || distance(shortfalls) < distance(closest)) closest = std::move(shortfalls);
  }
  if (may_fold && view.is_folded_once_bound(node))
    return {{"the target takes it as a constant, but it depends on input sizes; bind them with --dim", false}};
  return closest.empty() ? std::vector{opset_shortfall(node, *entry)} : closest;
}

std::string opsets_text(const OpsetRange& opsets) {
  if (opsets.first == opsets.last) return fmt::format("opset {}", opsets.first);
  if (opsets.last == OpsetRange().last) return fmt::format("opsets from {}", opsets.first);
  return fmt::format("opsets {} to {}", std::max(opsets.first, 1), opsets.last);
}

std::string citation(const std::string& place) {
  return " (" + printable(place.substr(place.find_last_of("/\\") + 1)) + ")";
}

}  // namespace onnxray::tools::targets
