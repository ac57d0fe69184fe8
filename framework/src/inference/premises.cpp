// What inference starts from: the inputs' axes as symbols, and the same model under other premises.

#include <fmt/format.h>

#include <algorithm>

#include "inference/inferrer.h"
#include "inference/requirements.h"
#include "onnxray/analysis.h"
#include "onnxray/results/shapes.h"

namespace onnxray {

InferenceOptions inference_options(const AnalysisSettings& settings) {
  InferenceOptions options{
      .dims = settings.dims, .input_types = settings.input_types, .shapes = settings.shapes, .values = settings.values};
  const auto own = settings.options.find(Shapes::name);
  if (own == settings.options.end()) return options;
  const auto chooses = [&](const char* name, const char* word) {
    const auto found = own->second.find(name);
    return found != own->second.end() && found->second == OptionValue(std::string(word));
  };
  const auto read_limit = [&](const char* name, int64_t& limit) {
    const auto found = own->second.find(name);
    if (found != own->second.end() && std::holds_alternative<int64_t>(found->second))
      limit = std::get<int64_t>(found->second);
  };
  if (chooses("unknown_operators", "warn")) options.unknown_operators = InferenceOptions::UnknownOperators::Warn;
  if (chooses("declared_shapes", "error")) options.declared_shapes = InferenceOptions::DeclaredShapes::Error;
  if (chooses("declared_shapes", "trust")) options.declared_shapes = InferenceOptions::DeclaredShapes::Trust;
  if (chooses("premises", "checkable")) options.premises = InferenceOptions::Premises::Checkable;
  if (chooses("premises", "strict")) options.premises = InferenceOptions::Premises::Strict;
  read_limit("visits_per_node", options.limits.visits_per_node);
  read_limit("folded_bytes", options.limits.folded_bytes);
  read_limit("expression_size", options.limits.expression_size);
  read_limit("proof_steps_per_node", options.limits.proof_steps_per_node);
  read_limit("proof_steps", options.limits.proof_steps);
  return options;
}

namespace inference {

using Axis = InputSignature::Axis;

Dim Inferrer::axis_size(const Axis& axis) const {
  return axis.is_bound() ? Dim(axis.range.low) : Dim::symbol(is_strict() ? axis.own_name : axis.name, axis.range);
}

void Inferrer::name_axes() {
  input_dims_.clear();
  input_sizes_.clear();
  for (const Axis& axis : inputs_.axes()) {
    const std::string& name = is_strict() && !axis.is_bound() ? axis.own_name : axis.name;
    if (input_sizes_.emplace(name, axis_size(axis)).second) input_dims_.emplace_back(name, axis.range);
  }
}

Dim Inferrer::find_input_dim(std::string_view name) const {
  const auto found = input_sizes_.find(name);
  return found == input_sizes_.end() ? Dim::unknown() : found->second;
}

Assumptions Inferrer::assumptions() const {
  Assumptions assumed = inputs_.assumptions();
  const auto as_in_file = [&](const Dim& symbol) {
    const auto axis = std::ranges::find(inputs_.axes(), symbol.to_string(), &Axis::own_name);
    return axis == inputs_.axes().end() ? symbol : Dim::symbol(axis->name, axis->range);
  };
  for (const Condition& limit : limits_.conditions()) {
    const Condition named = ge(limit.alternatives()[0].difference.substitute(as_in_file), 0);
    if (!named.alternatives().empty()) assumed.add({.limits = {named}});
  }
  return assumed;
}

std::shared_ptr<Inferrer> Inferrer::variant(InferenceOptions::Premises premises, Inferrer* proved) const {
  InferenceOptions options = options_;
  options.premises = premises;
  auto other = std::make_shared<Inferrer>(*registry_, model_, std::move(options));
  other->is_variant_ = true;
  other->strict_ = std::shared_ptr<Inferrer>(std::shared_ptr<Inferrer>(), proved);
  other->infer_model();
  return other;
}

std::shared_ptr<Inferrer> Inferrer::strict() {
  const std::lock_guard lock(variants_mutex_);
  if (strict_) return strict_;
  if (is_strict() || (!inputs_.shares_names() && limits_.conditions().empty() && !has_believed_)) return nullptr;
  return strict_ = variant(InferenceOptions::Premises::Strict);
}

const Declarations& Inferrer::declarations() {
  const std::lock_guard lock(variants_mutex_);
  if (declarations_) return *declarations_;
  const std::shared_ptr<Inferrer> stricter = strict();
  Inferrer& proved = stricter ? *stricter : *this;
  if (has_believed_ || (is_strict() && inputs_.shares_names()))
    spelling_ = variant(InferenceOptions::Premises::Usual, &proved);
  return *(declarations_ = std::make_unique<Declarations>(spelling_ ? *spelling_ : *this, proved));
}

// Converters call every free axis `None`. Taking those for one size may leave no run, or make a batch as large as a
// layer is wide.
bool Inferrer::separate_unlike_axes(bool has_failed) {
  if (is_strict() || !inputs_.shares_names()) return false;
  const auto is_fixed = [](const Inferrer& inferrer, const Axis& axis) {
    return inferrer.main_.facts->simplify(inferrer.axis_size(axis)).is_integer();
  };
  const auto is_suspect = [&](const Axis& axis) {
    return !axis.is_bound() && axis.name != axis.own_name && (has_failed || is_fixed(*this, axis));
  };
  if (std::ranges::none_of(inputs_.axes(), is_suspect)) return false;
  std::shared_ptr<Inferrer> proved;
  try {
    proved = strict();
  } catch (const Error&) {
    return false;
  }
  std::map<std::string, std::string> keepers;  // of each name, the first axis that is really free
  for (const Axis& axis : inputs_.axes()) {
    if (is_suspect(axis) && !is_fixed(*proved, axis)) keepers.emplace(axis.name, axis.own_name);
  }
  const auto is_apart = [&](const Axis& axis) {
    const auto keeper = keepers.find(axis.name);
    return keeper != keepers.end() ? keeper->second != axis.own_name : has_failed && is_suspect(axis);
  };
  if (std::ranges::none_of(inputs_.axes(), is_apart)) return false;
  inputs_.separate(is_apart);
  name_axes();
  return true;
}

/// Names the requirement that the user's statements break, which only inference without them can show.
Error Inferrer::explained(const Error& error) const {
  if (is_variant_ || (options_.dims.empty() && options_.shapes.empty() && options_.values.empty())) return error;
  InferenceOptions unbound = options_;
  unbound.dims.clear();
  unbound.shapes.clear();
  unbound.values.clear();
  unbound.premises = InferenceOptions::Premises::Strict;
  Inferrer symbolic(*registry_, model_, std::move(unbound));
  try {
    symbolic.run_pass();
  } catch (const Error&) {
    return error;
  }
  const auto stated = [&](const Axis& free) {
    return std::ranges::find_if(inputs_.axes(),
                                [&](const Axis& axis) { return axis.input == free.input && axis.index == free.index; });
  };
  const auto cause = [](const Axis& axis) {
    const std::string size = axis.is_bound() ? fmt::format("= {}", axis.range.low) : "is limited";
    return fmt::format("{} {} on axis {} of input {}", printable(axis.name), size, axis.index,
                       in_quotes(axis.input->name()));
  };
  for (const Requirement& requirement : simplified_requirements(symbolic.demands_)) {
    Names causes;
    const auto with_sizes = [&](bool numbers) {
      Condition changed(false);
      for (const Comparison& alternative : requirement.condition.alternatives()) {
        changed |= Condition({alternative.kind, alternative.difference.substitute([&](const Dim& symbol) {
                                const auto free =
                                    std::ranges::find(symbolic.inputs_.axes(), symbol.to_string(), &Axis::own_name);
                                if (free == symbolic.inputs_.axes().end()) return symbol;
                                const Axis& axis = *stated(*free);
                                if (axis.range != free->range) causes.insert(cause(axis));
                                return numbers ? axis_size(axis) : Dim::symbol(axis.name);
                              })});
      }
      return changed;
    };
    if (Facts().decide(with_sizes(true)) != Truth::No) continue;
    // Axes of one name are one symbol again, for which the condition may have a plain solution.
    const Condition by_names = with_sizes(false);
    const std::vector<Requirement> solved = simplified_requirements({{by_names, requirement.node, {}}});
    return error.with_note(fmt::format("{} requires {}, but {}", printable(requirement.node->place()),
                                       printable((solved.size() == 1 ? solved[0].condition : by_names).to_string()),
                                       fmt::join(causes, " and ")));
  }
  Error named = error;
  constexpr size_t most_named = 8;
  size_t count = 0;
  for (const Value* input : model_.graph().inputs()) {
    if (input->is_fixed_initializer()) continue;
    const auto value = inputs_.assumptions().values.find(input->name());
    const std::string said = value != inputs_.assumptions().values.end()
                                 ? Assumptions{.values = {*value}}.texts().front()
                                 : inputs_.type(*input).to_string();
    if (said != symbolic.inputs_.type(*input).to_string() && ++count <= most_named)
      named = named.with_note(fmt::format("stated for input {}: {}", in_quotes(input->name()), printable(said)));
  }
  return named;
}

// These bounds are the user's word on the data. They size buffers, and no shape is simplified with them.
void Inferrer::bound_inner_dims() {
  for (const auto& [name, range] : inputs_.inner_dims()) {
    const Dim size = symbols_.find_named(name);
    if (size.is_unknown()) {
      if (is_variant_ || symbols_.may_be_named(name)) continue;
      std::vector<std::string> known;
      for (const auto& dim : input_dims_) known.push_back(dim.first);
      throw Error("no input has a dimension " + in_quotes(name) + did_you_mean(name, known));
    }
    if (options_.premises != InferenceOptions::Premises::Usual || range.high == Interval::no_high) continue;
    if (!main_.facts->learn(le(size, range.high)))
      throw Error(fmt::format("the dimension {} is larger than {} in every run", in_quotes(name), range.high));
    for (const auto& [graph, facts] : subgraph_facts_) facts->learn(le(size, range.high));
  }
}

}  // namespace inference
}  // namespace onnxray
