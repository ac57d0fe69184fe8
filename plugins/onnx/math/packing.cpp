// Pack and Unpack. Along one axis, each group of codes is a number with the codes as its digits, and these numbers
// follow each other in a stream of bits, the lowest first.

#include <fmt/format.h>

#include <bit>

#include "onnx/math/groups.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::math {
namespace {

struct CodeGroups {
  explicit CodeGroups(const NodeContext& node) {
    const bool by_bits = node.has_attribute("bits");
    if (by_bits == node.has_attribute("radix") || by_bits == node.has_attribute("group_size"))
      node.fail("it needs either bits, or both radix and group_size");
    if (by_bits) {
      const auto bits = node.attribute<int64_t>("bits");
      if (bits < 1 || bits > 8) node.fail(fmt::format("bits is {}; it must be from 1 to 8", bits));
      radix = int64_t{1} << bits;
    } else {
      radix = node.attribute<int64_t>("radix");
      size = node.attribute<int64_t>("group_size");
    }
    if (radix < 2 || radix > 256) node.fail(fmt::format("radix is {}; it must be from 2 to 256", radix));
    if (size < 1) node.fail(fmt::format("group_size is {}; it must be positive", size));
    int64_t numbers = 1;
    for (int64_t digit = 0; digit < size; ++digit) {
      if (__builtin_mul_overflow(numbers, radix, &numbers))
        node.fail("radix to the power of group_size must fit int64");
    }
    width = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  [[nodiscard]] Dim words_for(const Dim& codes, ElementType word) const {
    return ceil_div(ceil_div(codes, size) * width, bit_width(word));
  }

  int64_t radix = 0;
  int64_t size = 1;
  int64_t width = 0;  ///< in bits
};

/// Where the bits of one line's stream are in a tensor of words.
struct BitPlace {
  int64_t word;
  int64_t shift;
};

/// Calls `visit(first code, number of codes, place)` for each group; `place(k)` says where its bit k is. The codes of
/// a group lie `inner` apart.
template <class Visit> void for_each_group(const CodeGroups& groups, const AxisSplit& codes, const AxisSplit& words,
                                           int word_bits, const Visit& visit) {
  for_each_index({codes.outer, (codes.length + groups.size - 1) / groups.size, codes.inner}, [&](const Sizes& at) {
    const int64_t first = at[1] * groups.size;
    visit(codes.offset(at[0], first, at[2]), std::min(groups.size, codes.length - first), [&](int64_t bit) {
      const int64_t position = at[1] * groups.width + bit;
      return BitPlace{words.offset(at[0], position / word_bits, at[2]), position % word_bits};
    });
  });
}

void require_word_type(const NodeContext& node, ElementType type) {
  if (type != ElementType::UInt8 && type != ElementType::UInt32)
    node.fail(fmt::format("the packed words must be uint8 or uint32, not {}", name_of(type)));
}

size_t packed_axis(const NodeContext& node, size_t rank) { return node.axis(node.attribute<int64_t>("axis"), rank); }

void infer_pack(ShapeContext& node) {
  const CodeGroups groups(node);
  const ElementType word = element_type_from_number(node.attribute<int64_t>("output_type"));
  require_word_type(node, word);
  node.set_type(0, word);
  Shape shape = node.input(0).shape();
  Dim& length = shape[packed_axis(node, shape.size())];
  length = groups.words_for(length, word);
  node.set_shape(0, std::move(shape));
}

void run_pack(KernelContext& node) {
  const CodeGroups groups(node);
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  const size_t axis = packed_axis(node, result.rank());
  const AxisSplit lines(node.input(0).shape(), axis);
  const auto codes = node.input(0).data<uint8_t>();
  std::vector<uint64_t> words(result.size());
  for_each_group(groups, lines, {result.shape(), axis}, bit_width(result.element_type()),
                 [&](int64_t first, int64_t count, const auto& place) {
                   uint64_t number = 0;
                   for (int64_t digit = count - 1; digit >= 0; --digit) {
                     const uint8_t code = codes[first + digit * lines.inner];
                     if (code >= groups.radix)
                       node.fail(fmt::format("the code {} is not below {}", code, groups.radix));
                     number = number * groups.radix + code;
                   }
                   for (int64_t bit = 0; bit < groups.width; ++bit) {
                     const BitPlace at = place(bit);
                     words[at.word] |= (number >> bit & 1U) << at.shift;
                   }
                 });
  result.assign(words);
}

void infer_unpack(ShapeContext& node) {
  const CodeGroups groups(node);
  node.set_type(0, ElementType::UInt8);
  const Dim count = node.input(1).integer();
  node.require(ge(count, 0), "count must not be negative");
  Shape shape = node.input(0).shape();
  Dim& length = shape[packed_axis(node, shape.size())];
  if (const ElementType word = node.input(0).element_type(); word != ElementType::Unknown) {
    require_word_type(node, word);
    node.require_equal(length, groups.words_for(count, word), "the number of words and of those that count codes fill");
  }
  length = count;
  node.set_shape(0, std::move(shape));
}

void run_unpack(KernelContext& node) {
  const CodeGroups groups(node);
  Tensor result = node.output(0);
  if (result.size() == 0) return;
  const Tensor& packed = node.input(0);
  const size_t axis = packed_axis(node, result.rank());
  const AxisSplit lines(result.shape(), axis);
  const auto words = packed.to_vector<uint64_t>();
  const auto codes = result.mutable_data<uint8_t>();
  for_each_group(groups, lines, {packed.shape(), axis}, bit_width(packed.element_type()),
                 [&](int64_t first, int64_t count, const auto& place) {
                   uint64_t number = 0;
                   for (int64_t bit = 0; bit < groups.width; ++bit) {
                     const BitPlace at = place(bit);
                     number |= (words[at.word] >> at.shift & 1U) << bit;
                   }
                   for (int64_t digit = 0; digit < count; ++digit, number /= groups.radix)
                     codes[first + digit * lines.inner] = number % groups.radix;
                 });
}

}  // namespace

void register_packing(Registry& registry) {
  const auto packing = [&](std::string_view name, size_t inputs) {
    return define(registry, name, {29}, inputs, inputs)
        .attribute("axis", -1)
        .attributes({"bits", "group_size", "radix"});
  };
  packing("Pack", 1).attribute("output_type", static_cast<int>(ElementType::UInt8)).shape(infer_pack).kernel(run_pack);
  packing("Unpack", 2).size_inputs({1}).shape(infer_unpack).kernel(run_unpack);
}

}  // namespace onnxray::ops::math
