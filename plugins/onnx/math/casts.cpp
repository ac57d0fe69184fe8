// Cast, CastLike and BitCast.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include "onnx/math/elements.h"
#include "onnx/math/groups.h"
#include "onnx/math/numbers.h"
#include "onnxray/opkit/choice.h"

namespace onnxray::ops::math {
namespace {

constexpr int numbered_types_opset = 6;
constexpr int float8_opset = 19;
constexpr int exponent_type_opset = 24;

ElementType cast_target(const NodeContext& node) {
  if (node.opset() >= numbered_types_opset) return element_type_from_number(node.attribute<int64_t>("to"));
  const auto& name = node.attribute<std::string>("to");
  const std::optional<ElementType> type = parse_element_type(name);
  if (!type) node.fail(in_quotes(name) + " is no element type");
  return *type;
}

void infer_conversion(ShapeContext& node, ElementType target) {
  strict_flag(node, "saturate", 1);
  node.set_type(0, target);
  keep_shape(node);
  const Inferred& input = node.input(0).inferred();
  node.output(0).is_all_ones = input.is_all_ones && target != ElementType::String;
  if (target != input.type.element_type) return follow_elements(node, &ElementMath::convert);
  node.output(0).elements = input.elements;
  node.output(0).occurring = input.occurring;
  node.output(0).columns = input.columns;
  node.output(0).has_ends = input.has_ends;
}

/// Reads all of `text` but for blanks around it and a plus sign.
template <class T> bool parse_number(std::string_view text, T& number) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

// On most systems, a long double holds numbers far beyond a double's range.
long double number_in(const std::string& text) {
  long double number = 0;
  if (!parse_number(text, number)) throw Error(in_quotes(text) + " is not a number");
  return number;
}

Whole integer_in(const std::string& text) {
  if (int64_t exact = 0; parse_number(text, exact)) return exact;
  if (uint64_t exact = 0; parse_number(text, exact)) return exact;
  const long double number = number_in(text);
  if (!(std::fabs(number) < 0x1p64L)) throw Error(in_quotes(text) + " does not fit an integer");
  return static_cast<Whole>(number);
}

std::vector<Whole> parse_integers(const Tensor& strings) {
  std::vector<Whole> numbers;
  for (const std::string& text : strings.data<std::string>()) numbers.push_back(integer_in(text));
  return numbers;
}

std::vector<double> parse_reals(const Tensor& strings) {
  std::vector<double> numbers;
  for (const std::string& text : strings.data<std::string>()) {
    double number = 0;
    numbers.push_back(parse_number(text, number) ? number : static_cast<double>(number_in(text)));
  }
  return numbers;
}

std::string spell_real(double number, ElementType type) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-INF" : "INF";
  return type == ElementType::Double ? fmt::format("{}", number) : fmt::format("{:.8g}", number);
}

void spell_numbers(const Tensor& input, Tensor result) {
  std::string* next = result.mutable_data<std::string>().data();
  if (is_floating(input.element_type())) {
    for (const double number : numbers_of<double>(input)) *next++ = spell_real(number, input.element_type());
    return;
  }
  for (const Whole number : numbers_of<Whole>(input))
    *next++ = number < 0 ? std::to_string(static_cast<int64_t>(number)) : std::to_string(static_cast<uint64_t>(number));
}

/// Storing a float8e8m0 rounds up; the other modes are applied here.
void round_to_exponents(const NodeContext& node, std::vector<double>& numbers) {
  const auto mode = node.attribute<std::string>("round_mode", "up");
  if (mode == "up") return;
  if (mode != "down" && mode != "nearest") node.fail("round_mode must be up, down or nearest, not " + in_quotes(mode));
  for (double& number : numbers) {
    // Whether a number is out of range is decided before it is rounded.
    if (!(number >= lowest_of(ElementType::Float8E8M0) && number <= largest_of(ElementType::Float8E8M0))) continue;
    const double below = std::ldexp(1.0, std::ilogb(number));
    number = mode == "nearest" && number >= 1.5 * below ? 2 * below : below;
  }
}

void store_reals(const NodeContext& node, std::vector<double> numbers, Tensor result) {
  const ElementType type = result.element_type();
  if (type == ElementType::Float8E8M0) round_to_exponents(node, numbers);
  if (node.opset() < exponent_type_opset &&
      (type == ElementType::Float8E4M3FNUZ || type == ElementType::Float8E5M2FNUZ)) {
    // These opsets saturate only finite numbers.
    std::ranges::replace_if(
        numbers, [](double x) { return std::isinf(x); }, std::numeric_limits<double>::quiet_NaN());
  }
  result.assign(numbers, node.attribute<int64_t>("saturate", 1) != 0 ? Overflow::Saturate : Overflow::NotFinite);
}

void run_conversion(KernelContext& node) {
  const Tensor& input = node.input(0);
  Tensor result = node.output(0);
  const ElementType from = input.element_type();
  const ElementType to = result.element_type();
  if (from == to) return result.copy_from(input, 0, 0, input.size());
  if (to == ElementType::String) return spell_numbers(input, result);
  if (from == ElementType::String) {
    return is_integer(to) ? store(result, parse_integers(input)) : store_reals(node, parse_reals(input), result);
  }
  if (is_floating(from) || (is_floating(to) && bit_width(to) <= 8))
    return store_reals(node, numbers_of<double>(input), result);
  is_signed(from) ? result.assign(input.to_vector<int64_t>()) : result.assign(input.to_vector<uint64_t>());
}

void infer_bit_cast(ShapeContext& node) {
  const ElementType from = node.input(0).element_type();
  const ElementType to = cast_target(node);
  if (bit_width(to) == 0 || (from != ElementType::Unknown && bit_width(from) != bit_width(to)))
    node.fail(fmt::format("the bits of {} cannot be read as {}", name_of(from), name_of(to)));
  node.set_type(0, to);
  keep_shape(node);
}

void run_bit_cast(KernelContext& node) {
  const Tensor& input = node.input(0);
  Tensor result = node.output(0);
  // Any byte but 0 is true, and C++ has only one way to write that.
  if (result.element_type() == ElementType::Bool) {
    return result.assign(Tensor::borrow(ElementType::UInt8, input.shape(), input.bytes().data()).to_vector<int64_t>());
  }
  if (input.size() > 0) std::memmove(result.mutable_bytes().data(), input.bytes().data(), input.bytes().size());
}

OperatorBuilder define_conversion(Registry& registry, std::string_view name, OpsetRange opsets, size_t inputs) {
  OperatorBuilder builder = define(registry, name, opsets, inputs, inputs);
  if (opsets.first >= float8_opset) builder.attribute("saturate", 1);
  if (opsets.first >= exponent_type_opset) builder.attribute("round_mode", "up");
  return builder.may_overwrite({0}).passes_on({0}).kernel(run_conversion);
}

}  // namespace

void register_casts(Registry& registry) {
  constexpr int cast_like_opset = 15;
  for (const OpsetRange opsets :
       {OpsetRange{1, float8_opset - 1}, {float8_opset, exponent_type_opset - 1}, {exponent_type_opset}}) {
    define_conversion(registry, "Cast", opsets, 1).attributes({"to"}).shape([](ShapeContext& node) {
      infer_conversion(node, cast_target(node));
    });
    define_conversion(registry, "CastLike", {std::max(opsets.first, cast_like_opset), opsets.last}, 2)
        .reads_only_shape({1})
        .shape([](ShapeContext& node) { infer_conversion(node, node.input(1).element_type()); });
  }
  define(registry, "BitCast", {26}, 1, 1)
      .attributes({"to"})
      .may_overwrite({0})
      .shape(infer_bit_cast)
      .kernel(run_bit_cast);
}

}  // namespace onnxray::ops::math
