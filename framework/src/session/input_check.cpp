#include "session/input_check.h"

#include <fmt/format.h>

#include <algorithm>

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

InputCheck::InputCheck(const Graph& graph, const AnalysisSettings& settings) {
  std::map<std::string, size_t> name_indices;
  for (const Value* input : graph.inputs()) {
    const auto stated = settings.input_types.find(input->name());
    const Type& type = stated == settings.input_types.end() ? input->declared_type() : stated->second;
    positions_.emplace(input->name(), ports_.size());
    Port& port = ports_.emplace_back(Port{input, &type});
    for (size_t axis = 0; type.is_tensor() && type.shape && axis < type.shape->size(); ++axis) {
      const Dim& dim = (*type.shape)[axis];
      if (!dim.is_symbol()) continue;
      const auto [entry, is_new] = name_indices.emplace(dim.to_string(), names_.size());
      const auto range = settings.dims.find(entry->first);
      if (is_new) names_.push_back({entry->first, range == settings.dims.end() ? Interval() : range->second});
      port.named_axes.push_back({axis, entry->second});
    }
  }
}

std::vector<Datum> InputCheck::arrange(const Inputs& given) const {
  std::vector<Datum> data(ports_.size());
  for (const auto& [name, datum] : given) {
    const auto found = positions_.find(name);
    if (found == positions_.end()) fail_unknown_name(name);
    data[found->second] = datum;
  }
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Value& input = *ports_[i].value;
    const Type& type = *ports_[i].type;
    if (data[i].kind() == Datum::Kind::None) {
      if (input.initializer() || type.kind == Type::Kind::Optional) continue;
      throw Error(input_place(input), "it is missing; the model takes " + type.to_string());
    }
    if (input.is_fixed_initializer()) {
      throw Error(input_place(input), "it is a constant, as every initializer is before IR version 4");
    }
    if (const auto wrong = misfit(data[i], type)) {
      throw Error(input_place(input), fmt::format("the model takes {}, but got {}", type.to_string(), *wrong));
    }
    if (data[i].kind() == Datum::Kind::Tensor) check_ranges(ports_[i], data[i].tensor());
  }
  return data;
}

void InputCheck::fail_unknown_name(const std::string& name) const {
  std::vector<std::string> names;
  for (const Port& port : ports_) {
    if (!port.value->is_fixed_initializer()) names.push_back(port.value->name());
  }
  throw Error("the model has no input " + in_quotes(name) + did_you_mean(name, names));
}

void InputCheck::check_ranges(const Port& port, const Tensor& tensor) const {
  for (const auto& [axis, index] : port.named_axes) {
    const int64_t size = tensor.shape()[axis];
    const auto& [name, range] = names_[index];
    if (size == 0 || range.contains(size)) continue;
    throw Error(input_place(*port.value),
                fmt::format("axis {} makes {} {}, but it was stated to be at {} {}", axis, in_quotes(name), size,
                            size < range.low ? "least" : "most", size < range.low ? range.low : range.high));
  }
}

std::optional<Error> InputCheck::find_clash(const std::vector<Datum>& data) const {
  std::vector<std::pair<const Value*, int64_t>> first_seen(names_.size());
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (data[i].kind() != Datum::Kind::Tensor) continue;
    for (const auto& [axis, index] : ports_[i].named_axes) {
      const int64_t size = data[i].tensor().shape()[axis];
      if (first_seen[index].first == nullptr) first_seen[index] = {ports_[i].value, size};
      const auto& [first, first_size] = first_seen[index];
      if (first_size == size) continue;
      return Error(input_place(*ports_[i].value),
                   fmt::format("axis {} makes {} {}, but {} makes it {}", axis, in_quotes(names_[index].text), size,
                               input_place(*first), first_size));
    }
  }
  return std::nullopt;
}

}  // namespace onnxray
