#include "inference/assumptions.h"

#include <fmt/format.h>

#include "algebra/polynomial.h"
#include "algebra/syntax.h"

namespace onnxray::inference {
namespace {

/// Input sizes up to this are ordinary, so nothing may be assumed that they break.
constexpr int64_t ordinary_size = 4096;
/// The same where three or more meet, as a batch, a height and a width.
constexpr int64_t ordinary_size_of_many = 256;
constexpr size_t max_limits = 32;

/// Both are single inequalities.
bool implies(const Condition& stricter, const Condition& limit) {
  return algebra::range_of(limit.alternatives()[0].difference - stricter.alternatives()[0].difference).low >= 0;
}

}  // namespace

Assumptions::Assumptions(const Model& model, const InferenceOptions& options) : options_(&options) {
  std::vector<std::string> inputs;
  for (const Value* input : model.graph().inputs()) {
    if (!input->is_fixed_initializer()) collect(input_type(*input), false);
    if (!options.input_types.empty()) inputs.push_back(input->name());
  }
  for (const auto& [name, type] : options.input_types) {
    const Value* value = model.graph().find(name);
    if (value == nullptr || !value->is_input()) {
      throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, inputs));
    }
  }
  for (const auto& [name, range] : options.dims) {
    const auto found = positions_.find(name);
    if (found == positions_.end() && item_names_.contains(name)) continue;
    if (found == positions_.end()) {
      const Names known = names();
      throw Error("no input has a dimension " + in_quotes(name) + did_you_mean(name, {known.begin(), known.end()}));
    }
    const Interval sizes{std::max<int64_t>(range.low, 0), range.high};
    if (sizes.low > sizes.high) throw Error("the range of the dimension " + in_quotes(name) + " has no size in it");
    set_range(found->second, sizes);
  }
}

const Type& Assumptions::input_type(const Value& input) const {
  const auto found = options_->input_types.find(input.name());
  return found != options_->input_types.end() ? found->second : input.declared_type();
}

// Names inside a sequence or map are left out: models use one name for items of unlike sizes.
void Assumptions::collect(const Type& type, bool in_container) {
  if (type.inner) collect(*type.inner, in_container || type.kind != Type::Kind::Optional);
  if (!type.shape) return;
  for (const Dim& dim : *type.shape) {
    for (const Dim& symbol : dim.symbols()) {
      std::string name = symbol.to_string();
      if (in_container) item_names_.insert(name);
      if (in_container || name.empty() || !positions_.emplace(name, dims_.size()).second) continue;
      dims_.emplace_back(std::move(name), Interval{});
      sizes_.emplace_back();
      set_range(dims_.size() - 1, {1, Interval::no_high});
    }
  }
}

void Assumptions::set_range(size_t position, Interval range) {
  dims_[position].second = range;
  sizes_[position] = range.low == range.high ? Dim(range.low) : Dim::symbol(dims_[position].first, range);
}

Names Assumptions::names() const {
  Names all;
  for (const auto& [name, position] : positions_) all.insert(all.end(), name);
  return all;
}

Dim Assumptions::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? Dim::unknown() : sizes_[found->second];
}

void Assumptions::allow_empty(std::string_view name) {
  set_range(positions_.find(name)->second, {0, Interval::no_high});
}

bool Assumptions::breaks_only_when_huge(const Facts& facts, const Condition& limit) const {
  if (limit.alternatives().size() != 1) return false;
  const Dim& slack = limit.alternatives()[0].difference;
  if (!slack.is_exact() || !algebra::can_spell(slack)) return false;
  Facts ordinary = facts;
  const std::vector<Dim> symbols = slack.symbols();
  for (const Dim& symbol : symbols) {
    if (!ordinary.learn(le(symbol, symbols.size() <= 2 ? ordinary_size : ordinary_size_of_many))) return false;
  }
  return ordinary.proves(limit);
}

bool Assumptions::assume_within(const Facts& facts, const Dim& value, Interval range) {
  if (value.is_unknown()) return false;
  std::vector<Condition> wanted;
  for (const Condition& limit : {algebra::has_low(range) ? ge(value, range.low) : Condition(true),
                                 algebra::has_high(range) ? le(value, range.high) : Condition(true)}) {
    if (std::ranges::find(limits_, limit) != limits_.end() || facts.proves(limit)) continue;
    const auto is_stricter = [&](const Condition& other) { return implies(other, limit); };
    if (limit.alternatives().size() == 1 && std::ranges::any_of(limits_, is_stricter)) continue;
    if (limits_.size() >= max_limits || !breaks_only_when_huge(facts, limit)) return false;
    wanted.push_back(limit);
  }
  for (const Condition& limit : wanted) {
    std::erase_if(limits_, [&](const Condition& other) { return implies(limit, other); });
    limits_.push_back(limit);
  }
  return true;
}

std::vector<std::string> Assumptions::texts() const {
  std::vector<std::string> all;
  for (const auto& [name, range] : dims_) {
    const std::string spelled = algebra::spell(Dim::symbol(name));
    all.push_back(fmt::format("{} {} {}", spelled, range.low == range.high ? "==" : ">=", range.low));
    if (algebra::has_high(range) && range.low != range.high)
      all.push_back(fmt::format("{} <= {}", spelled, range.high));
  }
  for (const Condition& limit : limits_) all.push_back(limit.to_string());
  return all;
}

}  // namespace onnxray::inference
