#include "onnxray/tensor.h"

#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "onnxray/datum.h"
#include "onnxray/diagnostics.h"

namespace onnxray {
namespace {

/// The code that a type of 8 or 16 bits stores for `number`.
unsigned code_for(ElementType type, double number, Overflow overflow = Overflow::Saturate) {
  Tensor tensor(type, {});
  tensor.assign(std::vector{number}, overflow);
  uint16_t code = 0;
  std::memcpy(&code, tensor.bytes().data(), tensor.bytes().size());
  return code;
}

double number_for(ElementType type, uint16_t code) { return Tensor::borrow(type, {}, &code).item<double>(); }

TEST_CASE("element types have the limits of their formats") {
  CHECK(largest_of(ElementType::Float16) == 65504);
  CHECK(largest_of(ElementType::BFloat16) == 0x1.fep127);
  CHECK(largest_of(ElementType::Float8E4M3FN) == 448);
  CHECK(largest_of(ElementType::Float8E4M3FNUZ) == 240);
  CHECK(largest_of(ElementType::Float8E5M2) == 57344);
  CHECK(largest_of(ElementType::Float8E5M2FNUZ) == 57344);
  CHECK(largest_of(ElementType::Float4E2M1) == 6);
  CHECK(lowest_of(ElementType::Float8E8M0) == 0x1p-127);
  CHECK(lowest_of(ElementType::Int4) == -8);
  CHECK(largest_of(ElementType::UInt2) == 3);
}

TEST_CASE("element types are found by name and number") {
  for (int number = 1; number <= 28; ++number) {
    const ElementType type = element_type_from_number(number);
    CHECK(parse_element_type(name_of(type)) == type);
  }
  CHECK(parse_element_type("FLOAT32") == ElementType::Float);
  CHECK_FALSE(parse_element_type("?").has_value());
  CHECK_THROWS_AS(element_type_from_number(0), Error);
  CHECK_THROWS_AS(element_type_from_number(29), Error);
}

TEST_CASE("every code of a narrow float survives, and a tie rounds to the even one") {
  for (const ElementType type :
       {ElementType::Float16, ElementType::BFloat16, ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ,
        ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ, ElementType::Float4E2M1}) {
    int faults = 0;
    for (unsigned code = 0; code < code_for(type, largest_of(type)); ++code) {
      const double number = number_for(type, code);
      const double tie = (number + number_for(type, code + 1)) / 2;
      faults += code_for(type, number) != code || code_for(type, tie) != code + code % 2 ||
                code_for(type, std::nextafter(tie, 0)) != code ||
                code_for(type, std::nextafter(tie, 2 * tie)) != code + 1;
    }
    CHECK_MESSAGE(faults == 0, name_of(type));
  }
}

TEST_CASE("narrow floats overflow and vanish as the specification says") {
  CHECK(code_for(ElementType::Float16, 1) == 0x3C00);
  CHECK(code_for(ElementType::Float16, 65519) == 0x7BFF);
  CHECK(code_for(ElementType::Float16, -65520) == 0xFC00);
  CHECK(code_for(ElementType::Float16, 0x1p-25) == 0);
  CHECK(code_for(ElementType::Float8E4M3FN, 1e9) == 0x7E);
  CHECK(code_for(ElementType::Float8E4M3FN, 1e9, Overflow::NotFinite) == 0x7F);
  CHECK(code_for(ElementType::Float8E5M2, 1e9, Overflow::NotFinite) == 0x7C);
  CHECK(code_for(ElementType::Float8E5M2FNUZ, -0.0) == 0);
  CHECK(std::isnan(number_for(ElementType::Float8E5M2FNUZ, 0x80)));
}

TEST_CASE("integers wrap, and floats that become integers are truncated") {
  Tensor tensor(ElementType::Int8, {3});
  tensor.assign(std::vector<int64_t>{200, -129, 5});
  CHECK(tensor.to_vector<int64_t>() == std::vector<int64_t>{-56, 127, 5});
  tensor.assign(std::vector<double>{-2.9, 2.9, std::nan("")});
  CHECK(tensor.to_vector<int64_t>() == std::vector<int64_t>{-2, 2, 0});
  CHECK(Tensor::of<double>({}, {1e300}).item<int64_t>() == std::numeric_limits<int64_t>::max());
}

TEST_CASE("packed elements start in the low bits, and can be copied over themselves") {
  Tensor tensor(ElementType::Int4, {5});
  tensor.assign(std::vector<int64_t>{1, -2, 3, -8, 7});
  REQUIRE(tensor.bytes().size() == 3);
  CHECK(tensor.bytes()[0] == std::byte{0xE1});
  CHECK(tensor.bytes()[2] == std::byte{0x07});
  tensor.copy_from(tensor, 0, 1, 4);
  CHECK(tensor.to_vector<int64_t>() == std::vector<int64_t>{1, 1, -2, 3, -8});
  tensor.copy_from(tensor, 2, 1, 3);
  CHECK(tensor.to_vector<int64_t>() == std::vector<int64_t>{1, -2, 3, -8, -8});
}

TEST_CASE("copies share elements, and clones do not") {
  Tensor tensor = Tensor::of<std::string>({2}, {"a", "b"});
  const Tensor view = tensor.reshaped({1, 2});
  const Datum clone = Datum::sequence({tensor}).clone();
  tensor.mutable_data<std::string>()[1] = "c";
  CHECK(view.data<std::string>()[1] == "c");
  CHECK(clone.items()[0].tensor().data<std::string>()[1] == "b");
}

TEST_CASE("appending to a sequence changes no other that shares its start") {
  const auto row = [](int64_t length) { return Tensor(ElementType::Float, {2, length}); };
  std::vector<Datum> prefixes = {Datum::sequence({})};
  for (int64_t length = 0; length < 9; ++length) prefixes.push_back(prefixes.back().appended(row(length)));
  for (size_t length = 0; length < prefixes.size(); ++length) {
    const Datum other = prefixes[length].appended(row(99));
    CHECK(other.items().back().tensor().shape()[1] == 99);
    CHECK(prefixes[length].items().size() == length);
  }
  for (size_t i = 0; i < 9; ++i) CHECK(prefixes.back().item(i).tensor().shape()[1] == i);
  CHECK(prefixes[1].type().to_string() == "seq(float[2, 0])");
  CHECK(prefixes[9].type().to_string() == "seq(float[2, ?])");
  CHECK_THROWS_AS(static_cast<void>(prefixes[3].item(3)), Error);
}

TEST_CASE("misuse and impossible sizes are errors") {
  constexpr int64_t huge = int64_t{1} << 40;
  Tensor tensor(ElementType::Float, {2});
  CHECK_THROWS_AS(Tensor(ElementType::Float, {-1}), Error);
  CHECK_THROWS_AS(Tensor(ElementType::Float, {huge, huge}), Error);
  CHECK_THROWS_AS(Tensor(ElementType::String, {huge}), Error);
  CHECK(Tensor(ElementType::Float, {huge, huge, 0}).size() == 0);
  CHECK_THROWS_AS(static_cast<void>(tensor.data<double>()), Error);
  CHECK_THROWS_AS(static_cast<void>(tensor.item<float>()), Error);
  CHECK_THROWS_AS(static_cast<void>(tensor.reshaped({3})), Error);
  CHECK_THROWS_AS(tensor.copy_from(tensor, 1, 0, 2), Error);
  CHECK_THROWS_AS(static_cast<void>(Datum(tensor).items()), Error);
  CHECK_THROWS_AS(Datum::map(tensor, Tensor(ElementType::Float, {3})), Error);
}

}  // namespace
}  // namespace onnxray
