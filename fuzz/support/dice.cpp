#include "support/dice.h"

#include <array>
#include <limits>

namespace onnxray::fuzz {

int64_t Dice::integer() {
  if (!one_in(3)) return static_cast<int64_t>(below(9)) - 3;
  if (one_in(4)) return static_cast<int64_t>(below(70));
  constexpr std::array<unsigned, 10> powers = {8, 16, 31, 31, 32, 40, 62, 63, 63, 63};
  const uint64_t magnitude = (uint64_t{1} << pick(powers)) - below(3);
  return static_cast<int64_t>(one_in(4) ? -magnitude : magnitude);
}

float Dice::real() {
  using Limits = std::numeric_limits<float>;
  constexpr std::array<float, 7> odd = {Limits::quiet_NaN(), Limits::infinity(), Limits::max(), 1e-30F, 1e-9F, .5F, 0};
  return one_in(2) ? static_cast<float>(integer()) : (one_in(3) ? -1.0F : 1.0F) * pick(odd);
}

std::string Dice::word() {
  static const std::vector<std::string> words = {
      "",        "\xff",    "1e999",       "-9999999999999999999", "...i,i...->", "ii",      "SAME_UPPER",
      "VALID",   "NOTSET",  "SAME_LOWER",  "tf_crop_and_resize",   "linear",      "cubic",   "nearest",
      "reflect", "edge",    "wrap",        "align_corners",        "reflection",  "border",  "max",
      "add",     "reverse", "not_smaller", "bidirectional",        "SOFTMAX",     "LOGISTIC"};
  return pick(words);
}

ElementType Dice::element_type() {
  if (one_in(2)) return one_in(2) ? ElementType::Float : ElementType::Int64;
  return static_cast<ElementType>(1 + below(static_cast<size_t>(ElementType::Float6E3M2)));
}

Sizes Dice::sizes() {
  Sizes shape(below(6));
  for (int64_t& size : shape) size = static_cast<int64_t>(below(4));
  if (shape.size() > 1 && one_in(8)) {
    for (int64_t& size : shape) size = integer() & std::numeric_limits<int64_t>::max();
    shape[below(shape.size())] = 0;
  }
  return shape;
}

Tensor Dice::tensor(ElementType type, const Sizes& shape) {
  Tensor made(type, shape);
  if (type == ElementType::String) {
    for (std::string& text : made.mutable_data<std::string>()) text = word();
  } else if (is_floating(type)) {
    std::vector<float> numbers(made.size());
    for (float& number : numbers) number = real();
    made.assign(numbers);
  } else if (is_integer(type) || type == ElementType::Bool) {
    std::vector<int64_t> numbers(made.size());
    for (int64_t& number : numbers) number = integer();
    made.assign(numbers);
  }
  return made;
}

AttributeValue Dice::attribute() {
  switch (below(8)) {
    case 0: return real();
    case 1: return word();
    case 2: return std::vector<float>(below(5), real());
    case 3: return StoredTensor::of(tensor(element_type(), sizes()));
    case 4:
    case 5: return std::vector<int64_t>(below(5), integer());
    default: return integer();
  }
}

}  // namespace onnxray::fuzz
