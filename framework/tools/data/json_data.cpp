#include "data/json_data.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "assumptions/input_value.h"
#include "data/text_file.h"
#include "onnxray/diagnostics.h"
#include "onnxray/tools/describe.h"
#include "tensor/exact_conversion.h"

namespace onnxray::tools {
namespace {

using Parsed = nlohmann::json;

[[noreturn]] void fail_element(const Parsed& element, ElementType type) {
  const std::string text = element.is_string()      ? in_quotes(element.get<std::string>())
                           : element.is_primitive() ? element.dump()
                                                    : fmt::format("an {}", element.type_name());
  throw Error(fmt::format("{} is no {}", text, name_of(type)));
}

template <class Number> std::optional<Number> whole_text_as(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number = 0;
  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && stop == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// A string may hold a number or a truth value: in a list on the command line, as a key, or for NaN.
Parsed unquoted_number(const Parsed& element) {
  if (!element.is_string()) return element.is_primitive() ? element : Parsed();
  const auto& text = element.get_ref<const std::string&>();
  if (text == "true" || text == "false") return text == "true";
  if (const auto natural = whole_text_as<uint64_t>(text)) return *natural;
  if (const auto integer = whole_text_as<int64_t>(text)) return *integer;
  if (const auto real = whole_text_as<double>(text)) return *real;
  return {};
}

Tensor tensor_of_elements(const std::vector<const Parsed*>& elements, ElementType type, Sizes shape) {
  Tensor tensor(type, std::move(shape));
  std::vector<double> reals;
  std::vector<int64_t> integers;
  for (size_t i = 0; i < elements.size(); ++i) {
    if (type == ElementType::String) {
      if (!elements[i]->is_string()) fail_element(*elements[i], type);
      tensor.mutable_data<std::string>()[i] = elements[i]->get<std::string>();
      continue;
    }
    Parsed number = unquoted_number(*elements[i]);
    if (number.is_boolean()) number = static_cast<int>(number.get<bool>());
    if (!number.is_number()) fail_element(*elements[i], type);
    const auto real = number.get<double>();
    if (is_floating(type)) {
      reals.push_back(real);
      continue;
    }
    const bool is_inexact = number.is_number_float() && (real != std::trunc(real) || std::abs(real) > 0x1p53);
    const bool wraps = type == ElementType::Int64 && number.is_number_unsigned() && number.get<int64_t>() < 0;
    if (is_inexact || wraps || real < lowest_of(type) || real > largest_of(type)) fail_element(*elements[i], type);
    integers.push_back(number.get<int64_t>());
  }
  if (!integers.empty()) tensor.assign(integers);
  if (!is_floating(type)) return tensor;
  tensor.assign(reals);
  const std::vector<double> rounded = tensor.to_vector<double>();
  for (size_t i = 0; i < reals.size(); ++i) {
    if (std::isfinite(reals[i]) && !std::isfinite(rounded[i])) fail_element(*elements[i], type);
  }
  return tensor;
}

Tensor tensor_of_lists(const Parsed& root, const Type& type) {
  if (root.is_object()) throw Error("a tensor is a list in JSON, not an object");
  Sizes shape;
  std::vector<const Parsed*> level = {&root};
  while (!level.empty() && level.front()->is_array()) {
    shape.push_back(static_cast<int64_t>(level.front()->size()));
    std::vector<const Parsed*> next;
    for (const Parsed* list : level) {
      if (!list->is_array() || list->size() != shape.back()) {
        throw Error(fmt::format("the lists along axis {} are not all of one length", shape.size() - 1));
      }
      for (const Parsed& item : *list) next.push_back(&item);
    }
    level = std::move(next);
  }
  if (shape.size() <= 1 && type.shape && type.shape->size() != shape.size()) {
    const std::optional<Sizes> filled = detail::shape_for_list(std::ssize(level), *type.shape);
    if (!filled)
      throw Error(fmt::format("{} cannot fill {}", count_of(std::ssize(level), "element"), type.to_string()));
    shape = *filled;
  }
  const ElementType element_type = type.element_type == ElementType::Unknown ? ElementType::Float : type.element_type;
  return tensor_of_elements(level, element_type, std::move(shape));
}

Datum datum_of_json(const Parsed& root, const Type& type) {
  static const Type anything;
  const Type& inner = type.inner ? *type.inner : anything;
  if (type.kind == Type::Kind::Optional) return root.is_null() ? Datum() : datum_of_json(root, inner);
  if (type.kind == Type::Kind::Sequence) {
    if (!root.is_array()) throw Error("a sequence must be a list");
    std::vector<Datum> items;
    for (const Parsed& item : root) items.push_back(datum_of_json(item, inner));
    return Datum::sequence(std::move(items));
  }
  if (type.kind != Type::Kind::Map) return tensor_of_lists(root, type);
  if (!root.is_object()) throw Error("a map must be an object");
  Parsed keys = Parsed::array();
  std::vector<const Parsed*> values;
  for (auto entry = root.begin(); entry != root.end(); ++entry) {
    keys.push_back(entry.key());
    values.push_back(&entry.value());
  }
  return Datum::map(tensor_of_lists(keys, Type::tensor(type.element_type)),
                    tensor_of_elements(values, inner.element_type, {static_cast<int64_t>(values.size())}));
}

/// A complex number becomes its two parts, along a new axis.
Tensor as_real_parts(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  if (type != ElementType::Complex64 && type != ElementType::Complex128) return tensor;
  Sizes shape = tensor.shape();
  shape.push_back(2);
  return Tensor::borrow(type == ElementType::Complex64 ? ElementType::Float : ElementType::Double, std::move(shape),
                        tensor.bytes().data());
}

std::vector<Json> json_elements(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  std::vector<Json> elements;
  for (const std::string& text : element_texts(tensor)) {
    const std::optional<double> real = is_floating(type) ? whole_text_as<double>(text) : std::nullopt;
    const std::optional<int64_t> integer = is_integer(type) ? whole_text_as<int64_t>(text) : std::nullopt;
    if (type == ElementType::Bool) {
      elements.emplace_back(text == "true");
    } else {
      elements.push_back(integer ? Json(*integer) : real && std::isfinite(*real) ? Json(*real) : Json(text));
    }
  }
  return elements;
}

Json nested_lists(std::span<const int64_t> shape, std::vector<Json>::iterator& next) {
  if (shape.empty()) return std::move(*next++);
  Json list = Json::array();
  for (int64_t i = 0; i < shape[0]; ++i) list.push(nested_lists(shape.subspan(1), next));
  return list;
}

}  // namespace

Datum parse_json_datum(std::string_view text, const Type& type) {
  try {
    return datum_of_json(Parsed::parse(text), type);
  } catch (const Parsed::exception& failure) {
    const std::string_view cause = failure.what();
    const Error error(fmt::format("this is no valid JSON: {}", cause.substr(cause.find("] ") + 2)));
    if (text.find("NaN") == std::string_view::npos && text.find("Infinity") == std::string_view::npos)
      throw Error(error);
    throw error.with_note(R"(write "NaN", "Infinity" and "-Infinity" in quotes)");
  }
}

Datum parse_listed_datum(std::string_view text, const Type& type) {
  Parsed items = Parsed::array();
  const bool is_one_text = type.element_type == ElementType::String && type.shape && product(*type.shape) == 1;
  for (size_t start = 0; start <= text.size() && (is_one_text || !text.empty());) {
    const size_t end = is_one_text ? text.size() : std::min(text.find(',', start), text.size());
    items.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return datum_of_json(items, type);
}

Tensor parse_elements(const std::vector<std::string>& texts, ElementType type) {
  return tensor_of_lists(Parsed(texts), Type::tensor(type));
}

std::vector<std::string> element_texts(const Tensor& tensor) {
  const Tensor parts = as_real_parts(tensor);
  const ElementType type = parts.element_type();
  if (type == ElementType::String) return {parts.data<std::string>().begin(), parts.data<std::string>().end()};
  std::vector<std::string> texts;
  if (!is_floating(type)) {
    for (const int64_t number : parts.to_vector<int64_t>()) {
      texts.push_back(type == ElementType::Bool ? fmt::to_string(number != 0)
                      : is_signed(type)         ? fmt::to_string(number)
                                                : fmt::to_string(static_cast<uint64_t>(number)));
    }
    return texts;
  }
  for (const double number : parts.to_vector<double>()) {
    if (!std::isfinite(number)) {
      texts.emplace_back(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    } else {
      texts.push_back(type == ElementType::Double ? fmt::to_string(number)
                                                  : fmt::to_string(static_cast<float>(number)));
    }
  }
  return texts;
}

Json to_json(const Datum& datum) {
  if (datum.kind() == Datum::Kind::None) return {};
  if (datum.kind() == Datum::Kind::Sequence) {
    Json list = Json::array();
    for (const Datum& item : datum.items()) list.push(to_json(item));
    return list;
  }
  const Tensor tensor = as_real_parts(datum.kind() == Datum::Kind::Map ? datum.values() : datum.tensor());
  std::vector<Json> elements = json_elements(tensor);
  auto next = elements.begin();
  if (datum.kind() == Datum::Kind::Tensor) return nested_lists(tensor.shape(), next);
  Json object = Json::object();
  for (const std::string& key : element_texts(datum.keys())) object.add(key, std::move(*next++));
  return object;
}

Tensor with_element_type(const Tensor& tensor, ElementType type) {
  const ElementType stored = tensor.element_type();
  const auto is_complex = [](ElementType each) {
    return each == ElementType::Complex64 || each == ElementType::Complex128;
  };
  if (stored != type && is_complex(stored) && is_complex(type)) {
    const Tensor parts = with_element_type(as_real_parts(tensor),
                                           type == ElementType::Complex64 ? ElementType::Float : ElementType::Double);
    return Tensor::borrow(type, tensor.shape(), parts.bytes().data()).clone();
  }
  if (stored == type || !detail::holds_real_numbers(stored) || !detail::holds_real_numbers(type)) return tensor;

  Tensor converted(type, tensor.shape());
  const std::optional<size_t> changed = detail::assign_exactly(converted, tensor);
  if (!changed) return converted;
  Tensor element(stored, {});
  element.copy_from(tensor, static_cast<int64_t>(*changed), 0, 1);
  throw Error(fmt::format("it is {}, and its element {}, {}, is no {}", name_of(stored), *changed,
                          element_texts(element).front(), name_of(type)));
}

}  // namespace onnxray::tools
