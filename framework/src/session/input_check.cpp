#include "session/input_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/store.h"
#include "onnxray/inference.h"

namespace onnxray {
namespace {

std::string input_place(const Value& input) { return "input " + in_quotes(input.name()); }

std::string describe_given(const Datum& datum) {
  switch (datum.kind()) {
    case Datum::Kind::Tensor:
      return fmt::format("{}[{}]", name_of(datum.tensor().element_type()), fmt::join(datum.tensor().shape(), ", "));
    case Datum::Kind::Sequence: return "a sequence";
    case Datum::Kind::Map: return "a map";
    default: return "nothing";
  }
}

bool element_type_fits(ElementType given, ElementType declared) {
  return given != ElementType::Unknown && (declared == ElementType::Unknown || given == declared);
}

bool tensor_fits(const Tensor& tensor, const Type& type) {
  if (!element_type_fits(tensor.element_type(), type.element_type)) return false;
  return !type.shape ||
         std::equal(type.shape->begin(), type.shape->end(), tensor.shape().begin(), tensor.shape().end(),
                    [](const Dim& dim, int64_t size) { return !dim.is_integer() || dim.integer() < 0 || dim == size; });
}

/// What in `datum` does not fit `type`, or nothing.
std::optional<std::string> misfit(const Datum& datum, const Type& type) {
  static const Type anything;
  const Type& inner = type.inner ? *type.inner : anything;
  bool fits = true;
  switch (type.kind) {
    case Type::Kind::Tensor:
    case Type::Kind::SparseTensor:
      fits = datum.kind() == Datum::Kind::Tensor && tensor_fits(datum.tensor(), type);
      break;
    case Type::Kind::Optional: return datum.kind() == Datum::Kind::None ? std::nullopt : misfit(datum, inner);
    case Type::Kind::Map:
      fits = datum.kind() == Datum::Kind::Map && element_type_fits(datum.keys().element_type(), type.element_type) &&
             element_type_fits(datum.values().element_type(), inner.element_type);
      break;
    case Type::Kind::Sequence:
      fits = datum.kind() == Datum::Kind::Sequence;
      for (size_t i = 0; fits && i < datum.items().size(); ++i) {
        if (const auto wrong = misfit(datum.items()[i], inner)) return fmt::format("{} as item {}", *wrong, i);
      }
      break;
    default: break;
  }
  return fits ? std::nullopt : std::optional(describe_given(datum));
}

}  // namespace

InputCheck::InputCheck(const Graph& graph, const AnalysisSettings& settings)
    : graph_(&graph), signature_(graph.model(), inference_options(settings)) {
  for (const Value* input : graph.inputs()) positions_.emplace(input->name(), positions_.size());
}

std::vector<Datum> InputCheck::arrange(const Inputs& given) const {
  std::vector<Datum> data(graph_->inputs().size());
  for (const auto& [name, datum] : given) {
    const auto found = positions_.find(name);
    if (found == positions_.end()) fail_unknown_name(name);
    data[found->second] = datum;
  }
  for (const auto& [name, value] : signature_.assumptions().values) {
    Datum& datum = data[positions_.at(name)];
    if (datum.kind() == Datum::Kind::None) datum = value;
  }
  for (size_t i = 0; i < data.size(); ++i) {
    const Value& input = *graph_->inputs()[i];
    const Type& type = input.is_fixed_initializer() ? input.declared_type() : signature_.type(input);
    if (data[i].kind() == Datum::Kind::None) {
      if (input.initializer() || type.kind == Type::Kind::Optional) continue;
      throw Error(input_place(input), "it is missing; the model takes " + type.to_string());
    }
    if (input.is_fixed_initializer()) {
      throw Error(input_place(input), "it is a constant, as every initializer is before IR version 4");
    }
    const size_t rank = data[i].kind() == Datum::Kind::Tensor ? data[i].tensor().shape().size() : 0;
    if (const size_t most = detail::fields(*graph_).store->limits.rank; rank > most)
      throw Error(input_place(input), fmt::format("it has {} axes; the limit is {}", rank, most));
    if (const auto wrong = misfit(data[i], type)) {
      throw Error(input_place(input), fmt::format("the model takes {}, but got {}", type.to_string(), *wrong));
    }
  }
  check_assumptions(data);
  return data;
}

void InputCheck::fail_unknown_name(const std::string& name) const {
  std::vector<std::string> names;
  for (const Value* input : graph_->inputs()) {
    if (!input->is_fixed_initializer()) names.push_back(input->name());
  }
  throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
}

std::optional<int64_t> InputCheck::size_on(const InputSignature::Axis& axis, const std::vector<Datum>& data) const {
  const Datum& datum = data[positions_.at(axis.input->name())];
  if (datum.kind() == Datum::Kind::Tensor) return datum.tensor().shape()[axis.index];
  const TensorPtr& fallback = axis.input->initializer();
  return fallback && axis.index < fallback->shape().size() ? std::optional(fallback->shape()[axis.index])
                                                           : std::nullopt;
}

void InputCheck::check_assumptions(const std::vector<Datum>& data) const {
  const Assumptions& assumed = signature_.assumptions();
  Bindings largest;
  for (const InputSignature::Axis& axis : signature_.axes()) {
    if (assumed.dims.empty() && assumed.limits.empty()) break;
    const std::optional<int64_t> size = size_on(axis, data);
    if (!size) continue;
    largest[axis.name] = std::max(largest[axis.name], *size);
    if (axis.range.contains(*size)) continue;
    const bool is_short = *size < axis.range.low;
    throw Error(input_place(*axis.input),
                fmt::format("axis {} makes {} {}, but it was stated to be at {} {}", axis.index, in_quotes(axis.name),
                            *size, is_short ? "least" : "most", is_short ? axis.range.low : axis.range.high));
  }
  for (const Condition& limit : assumed.limits) {
    if (limit.evaluate(largest) == false)
      throw Error("the input sizes must meet " + printable(limit.to_string()) + ", for which the model was prepared");
  }
  for (const auto& [name, value] : assumed.values) {
    if (std::ranges::equal(data[positions_.at(name)].tensor().bytes(), value.bytes())) continue;
    throw Error("input " + in_quotes(name),
                "it was stated that " + printable(Assumptions{.values = {{name, value}}}.texts().front()));
  }
  if (const std::optional<Error> clash = assumed.one_size_per_name ? find_clash(data) : std::nullopt)
    throw clash->with_note("the model was prepared for one size for each name; prepare the original again");
}

std::optional<Error> InputCheck::find_clash(const std::vector<Datum>& data) const {
  std::map<std::string_view, std::pair<const Value*, int64_t>> first_seen;
  for (const InputSignature::Axis& axis : signature_.axes()) {
    const std::optional<int64_t> size = size_on(axis, data);
    if (!size) continue;
    const auto& [first, first_size] = first_seen.try_emplace(axis.name, axis.input, *size).first->second;
    if (first_size == *size) continue;
    return Error(input_place(*axis.input), fmt::format("axis {} makes {} {}, but {} makes it {}", axis.index,
                                                       in_quotes(axis.name), *size, input_place(*first), first_size));
  }
  return std::nullopt;
}

}  // namespace onnxray
