#include "verify/value_check.h"

#include <fmt/format.h>

#include "onnxray/execution/concrete.h"
#include "verify/fingerprint.h"

namespace onnxray::tools {
namespace {

/// A dim_param that is no expression is a name.
Dim as_expression(const std::string& text) {
  try {
    return Dim::parse(text);
  } catch (const Error&) {
    return Dim::symbol(text);
  }
}

}  // namespace

ValueCheck::ValueCheck(const Model& model, const Claims& claims, Findings& findings)
    : graph_(&model.graph()), claims_(&claims), findings_(&findings), first_contents_(model) {}

bool ValueCheck::begin_run(std::span<const Datum> inputs) {
  sizes_.clear();
  names_hold_ = true;
  const Assumptions& assumed = claims_->assumptions;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = *graph_->inputs()[i];
    const Type& declared = claims_->types[input];
    const Type& type = declared.kind == Type::Kind::Optional && declared.inner ? *declared.inner : declared;
    if (inputs[i].kind() != Datum::Kind::Tensor) continue;
    const Tensor& tensor = inputs[i].tensor();
    const auto value = assumed.values.find(input.name());
    if (value != assumed.values.end() && value->second.to_vector<float>() != tensor.to_vector<float>()) return false;
    for (size_t axis = 0; type.shape && axis < std::min(type.shape->size(), tensor.rank()); ++axis) {
      const Dim& dim = (*type.shape)[axis];
      const int64_t size = tensor.shape()[axis];
      if (!dim.is_symbol()) continue;
      const auto range = assumed.dims.find(dim.to_string());
      if (range != assumed.dims.end() && !range->second.contains(size)) return false;
      if (sizes_.emplace(dim.to_string(), size).first->second != size) names_hold_ = false;
    }
  }
  for (const Condition& limit : assumed.limits) names_hold_ = names_hold_ && limit.evaluate(sizes_) != false;
  return true;
}

std::optional<Diagnostic> ValueCheck::check(const Value& value, const Datum& datum) {
  if (claims_->constants[value] && value.producer() != nullptr) {
    ++findings_->constants;
    const size_t content = fingerprint(datum);
    if (std::exchange(first_contents_[value], content).value_or(content) != content) {
      findings_->add({value.producer()->place(), fmt::format("{} says that {} is constant, but it has changed",
                                                             claims_->author, in_quotes(value.name()))});
    }
  }
  const Type& type = claims_->types[value];
  findings_->shapes += type.kind != Type::Kind::Unknown ? 1 : 0;
  return matches(type, datum, true) ? std::nullopt : std::optional(type_fault(value, datum));
}

Diagnostic ValueCheck::type_fault(const Value& value, const Datum& datum) const {
  const Type& type = claims_->types[value];
  Diagnostic fault{value.producer() != nullptr ? value.producer()->place() : "value " + in_quotes(value.name()),
                   fmt::format("{} says that {} is {}, but it is {}", claims_->author, in_quotes(value.name()),
                               type.to_string(), execution::describe(datum))};
  constexpr size_t most_items_shown = 4;
  for (size_t i = 0; datum.kind() == Datum::Kind::Sequence && i < std::min(datum.items().size(), most_items_shown);
       ++i) {
    fault.notes.push_back(fmt::format("item {} is {}", i, execution::describe(datum.items()[i])));
  }
  for (const Dim& dim : type.shape.value_or(Shape())) {
    const std::optional<int64_t> size =
        dim.is_symbol() ? as_expression(dim.to_string()).evaluate(sizes_) : std::nullopt;
    if (size) fault.notes.push_back(fmt::format("in this run, {} is {}", dim.to_string(), *size));
  }
  return fault;
}

// Models use one name for items of unlike sizes, so a name that first appears in a sequence is not bound.
bool ValueCheck::matches(const Type& type, const Datum& datum, bool binds_names) {
  if (type.kind == Type::Kind::Optional) {
    return datum.kind() == Datum::Kind::None || !type.inner || matches(*type.inner, datum, binds_names);
  }
  Type plain = type;
  plain.shape.reset();
  if (!execution::fits(datum, plain)) return false;
  if (type.kind == Type::Kind::Sequence && type.inner) {
    return std::all_of(datum.items().begin(), datum.items().end(),
                       [&](const Datum& item) { return matches(*type.inner, item, false); });
  }
  if (!type.is_tensor() || !type.shape) return true;
  const Sizes& shape = datum.tensor().shape();
  return std::equal(type.shape->begin(), type.shape->end(), shape.begin(), shape.end(),
                    [&](const Dim& dim, int64_t size) { return matches(dim, size, binds_names); });
}

bool ValueCheck::matches(const Dim& dim, int64_t size, bool binds_names) {
  if (dim.is_integer()) return dim.integer() == size || dim.integer() < 0;
  const std::string text = dim.to_string();
  if (!names_hold_ || dim.is_unknown() || text.empty() || text == "?" || text == "-1") return true;
  auto parsed = expressions_.find(text);
  if (parsed == expressions_.end()) parsed = expressions_.emplace(text, as_expression(text)).first;
  if (const auto named = sizes_.find(text); named != sizes_.end()) return named->second == size;
  if (const std::optional<int64_t> computed = parsed->second.evaluate(sizes_)) return *computed == size;
  if (binds_names) sizes_.emplace(text, size);
  return true;
}

}  // namespace onnxray::tools
