#include "inference/rule_call.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "graph/store.h"
#include "inference/inferrer.h"
#include "onnxray/stop.h"
#include "support/exceptions.h"

namespace onnxray::inference {
namespace {

std::string count_phrase(size_t least, size_t most, std::string_view noun) {
  if (most == Operator::many) return fmt::format("at least {} {}{}", least, noun, least == 1 ? "" : "s");
  if (least == most) return fmt::format("{} {}{}", least, noun, least == 1 ? "" : "s");
  return fmt::format("{} to {} {}s", least, most, noun);
}

size_t count_to_last_present(std::span<const Value* const> values) {
  size_t count = values.size();
  while (count > 0 && values[count - 1] == nullptr) --count;
  return count;
}

void check_signature(const Node& node, const Operator& definition) {
  const size_t inputs = node.inputs().size();
  if (inputs < definition.min_inputs || count_to_last_present(node.inputs()) > definition.max_inputs) {
    throw Error(fmt::format("the operator takes {}, but the node has {}",
                            count_phrase(definition.min_inputs, definition.max_inputs, "input"), inputs));
  }
  for (size_t i = 0; i < definition.min_inputs; ++i) {
    if (node.input(i) == nullptr) throw Error(fmt::format("input {} is required", i));
  }
  const size_t outputs = node.outputs().size();
  if (outputs < definition.min_outputs || count_to_last_present(node.outputs()) > definition.max_outputs) {
    throw Error(fmt::format("the operator gives {}, but the node has {}",
                            count_phrase(definition.min_outputs, definition.max_outputs, "output"), outputs));
  }
}

Fraction exact_fraction(double number) {
  constexpr int significand = 53;
  if (!std::isfinite(number) || std::abs(number) >= 0x1p62) return {};
  if (number == std::floor(number)) return {static_cast<int64_t>(number)};
  int exponent = 0;
  const auto digits = static_cast<int64_t>(std::ldexp(std::frexp(number, &exponent), significand));
  const int spare = std::countr_zero(static_cast<uint64_t>(digits));
  const int shift = significand - exponent - spare;
  if (shift > 62) return {};
  return {digits >> spare, int64_t{1} << shift};
}

std::optional<std::vector<Fraction>> fractions_of(const Tensor& tensor) {
  const ElementType type = tensor.element_type();
  std::vector<Fraction> fractions;
  fractions.reserve(tensor.size());
  if (is_floating(type)) {
    for (const double number : tensor.to_vector<double>()) fractions.push_back(exact_fraction(number));
  } else if (is_integer(type) || type == ElementType::Bool) {
    for (const int64_t number : tensor.to_vector<int64_t>()) {
      fractions.push_back(type == ElementType::UInt64 && number < 0 ? Fraction{} : Fraction{number});
    }
  } else {
    return std::nullopt;
  }
  return fractions;
}

Interval range_of_type(ElementType type) {
  if (type == ElementType::Unknown) return {};
  if (bit_width(type) == 64) return is_signed(type) ? Interval{} : Interval{0, Interval::no_high};
  return {static_cast<int64_t>(lowest_of(type)), static_cast<int64_t>(largest_of(type))};
}

}  // namespace

size_t most_axes(const Node& node) { return detail::fields(node.graph()).store->limits.rank; }

bool has_too_many_axes(const Node& node, const Type& type) {
  return type.shape && type.shape->size() > most_axes(node);
}

int64_t known_count(const Type& type) {
  if (!type.shape) return -1;
  int64_t count = 1;
  for (const Dim& dim : *type.shape) {
    if (!dim.is_integer() || __builtin_mul_overflow(count, dim.integer(), &count)) return -1;
  }
  return count;
}

Sizes sizes_of(const Shape& shape) {
  Sizes sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) sizes.push_back(dim.integer());
  return sizes;
}

void RuleCall::run() {
  check_stop();
  try {
    check_signature(node, definition);
    outputs.resize(node.outputs().size());
    ShapeContext context(*this);
    if (definition.typed_like && context.has_input(*definition.typed_like)) {
      const ElementType type = context.input(*definition.typed_like).element_type();
      for (Inferred& output : outputs) output.type = Type::tensor(type);
    }
    if (definition.shape) definition.shape(context);
  } catch (GaveUp& stop) {
    gave_up = std::move(stop.reason);
  } catch (const Abort&) {
    throw;
  } catch (...) {
    Error error = current_error().at(node.place());
    for (std::string& note : notes) error = error.with_note(std::move(note));
    throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
  }
}

Inferred& RuleCall::own(size_t index) {
  Input& input = inputs[index];
  if (input.borrowed) {
    input.value = &copies.emplace_front(*input.value);
    input.borrowed = false;
  }
  return *input.value;
}

const Tensor* RuleCall::content(size_t index) const {
  const TensorPtr& stored = inputs[index].value->content;
  if (!stored) return nullptr;
  if (inferrer == nullptr) return &stored->load();
  if (stored->size() > max_content_elements) return nullptr;
  try {
    return &stored->load();
  } catch (const Error&) {
    return nullptr;  // analysis works without the file of external data
  }
}

std::optional<std::vector<Fraction>> RuleCall::elements(size_t index, bool name_unknowns) {
  Inferred& value = *inputs[index].value;
  const int64_t count = known_count(value.type);
  if (count < 0 || count > Inferred::max_elements) return std::nullopt;
  if (const Tensor* tensor = content(index)) return fractions_of(*tensor);
  if (name_unknowns && inferrer != nullptr) {
    // Naming an element learns nothing, so the name may stay in an enclosing graph's value.
    value.elements.resize(count);
    for (Fraction& element : value.elements) {
      if (!element.is_unknown()) continue;
      const Loss origin{inferrer->blamed(node), "it is an element of " + in_quotes(node.input(index)->name()), true};
      element = {inferrer->symbols().make(origin, range_of_type(value.type.element_type), inputs[index].repeats)};
    }
  }
  if (value.elements.empty() && count > 0) return std::nullopt;
  return value.elements;
}

}  // namespace onnxray::inference
