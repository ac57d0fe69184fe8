#include "runtime/accessors.h"

#include <fmt/format.h>

namespace onnxray::webgpu {
namespace {

/// Of the Whole `bits`.
std::string decoded(As as, ElementType type) {
  const int width = bit_width(type);
  std::string whole = "bits";
  if (is_integer(type) && is_signed(type) && width < 64)
    whole = fmt::format("whole(bitcast<i32>(bits.x << {0}u) >> {0}u)", 32 - width);
  switch (as) {
    case As::Whole: return whole;
    case As::Truth: return "bits.x != 0u";
    case As::Index: return fmt::format("narrowed({}, {})", whole, is_signed(type));
    case As::Real: break;
    default: return "bits";
  }
  if (type == ElementType::Float16) return "from_half(bits.x)";
  if (type == ElementType::BFloat16) return "as_float(bits.x << 16u)";
  return type == ElementType::Float ? "as_float(bits.x)" : "real(" + whole + ")";
}

/// Of `value`.
std::string encoded(As as, ElementType type) {
  switch (as) {
    case As::Truth: return "Whole(u32(value), 0u)";
    case As::Index: return "whole(value)";
    case As::Real: break;
    default: return "value";
  }
  if (type == ElementType::Float16) return "Whole(half_bits(value), 0u)";
  if (type == ElementType::BFloat16) return "Whole(bfloat_bits(value), 0u)";
  return type == ElementType::Float ? "Whole(bitcast<u32>(value), 0u)" : "truncated(value)";
}

/// The array's element type, and how to get and set element `i` of `{0}`.
struct Storage {
  std::string element;
  std::string get;
  std::string set;
};

Storage storage_of(const Access& access, bool has_halves) {
  const int width = bit_width(access.type);
  if (access.as == As::Quad && access.type == ElementType::Float16) {
    return {"vec2<u32>",
            "let word = {0}[i]; "
            "return vec4(from_half(word.x), from_half(word.x >> 16u), from_half(word.y), from_half(word.y >> 16u));",
            "{0}[i] = vec2(half_bits(bits.x) | (half_bits(bits.y) << 16u), half_bits(bits.z) | (half_bits(bits.w) << "
            "16u));"};
  }
  if (access.as == As::Quad || width == 64)
    return {access.as == As::Quad ? spelled(As::Quad, access.type) : "vec2<u32>", "return {0}[i];", "{0}[i] = bits;"};
  if (width == 32) return {"u32", "return Whole({0}[i], 0u);", "{0}[i] = bits.x;"};
  if (access.type == ElementType::Float16 && access.as == As::Real && access.writes && has_halves) {
    return {"f16", "return Whole(half_bits(f32({0}[i])), 0u);", "{0}[i] = f16(from_half(bits.x));"};
  }
  // Neighbours in a word belong to other invocations. Elements of 6 bits may lie in two words, and are only read.
  const std::string place = fmt::format(
      "let at = u32(i) / 32u * {0}u + u32(i) % 32u * {0}u / 32u; let shift = u32(i) * {0}u % 32u; "
      "let mask = {1}u; ",
      width, (1 << width) - 1);
  if (access.writes) {
    return {"atomic<u32>", place + "return Whole((atomicLoad(&{0}[at]) >> shift) & mask, 0u);",
            place + "atomicAnd(&{0}[at], ~(mask << shift)); atomicOr(&{0}[at], (bits.x & mask) << shift);"};
  }
  return {"u32",
          place + (32 % width == 0 ? "return Whole(({0}[at] >> shift) & mask, 0u);"
                                   : "return Whole(shifted_right(Whole({0}[at], {0}[at + u32(shift > 26u)]), "
                                     "Whole(shift, 0u)).x & mask, 0u);"),
          {}};
}

}  // namespace

As natural_for(ElementType type, bool as_number) {
  if (type == ElementType::Bool && !as_number) return As::Truth;
  return is_floating(type) ? As::Real : As::Whole;
}

std::string spelled(As as, ElementType type) {
  switch (as) {
    case As::Real: return "f32";
    case As::Truth: return "bool";
    case As::Index: return "i32";
    case As::Quad: return is_floating(type) ? "vec4<f32>" : "vec4<i32>";
    case As::Array: return is_floating(type) ? "f32" : (is_signed(type) ? "i32" : "u32");
    default: return "Whole";
  }
}

std::string declare_storage(const Access& access, size_t binding, bool has_halves) {
  const auto variable = [&](std::string_view name, std::string_view element) {
    return fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", binding,
                       access.writes ? "read_write" : "read", name, element);
  };
  if (access.as == As::Array) return variable(access.name, spelled(As::Array, access.type));
  const Storage storage = storage_of(access, has_halves);
  const std::string words = access.name + "_words";
  const std::string bits = spelled(access.as == As::Quad ? As::Quad : As::Bits, access.type);
  std::string text = variable(words, storage.element);
  text += fmt::format("fn {}_bits(i: i32) -> {} {{ {} }}\n", access.name, bits,
                      fmt::format(fmt::runtime(storage.get), words));
  if (!access.writes) return text;
  return text + fmt::format("fn set_{}_bits(i: i32, bits: {}) {{ {} }}\n", access.name, bits,
                            fmt::format(fmt::runtime(storage.set), words));
}

std::string declare_accessors(const Access& access, std::string_view owner) {
  if (access.as == As::Array) return {};
  std::string text = fmt::format("const has_{} = {};\n", access.name, !owner.empty());
  const std::string value = spelled(access.as, access.type);
  const std::string get =
      owner.empty() ? "return " + value + "();"
                    : fmt::format("let bits = {}_bits(i); return {};", owner, decoded(access.as, access.type));
  text += fmt::format("fn {}(i: i32) -> {} {{ {} }}\n", access.name, value, get);
  if (!access.writes) return text;
  const std::string set =
      owner.empty() ? "" : fmt::format("set_{}_bits(i, {});", owner, encoded(access.as, access.type));
  return text + fmt::format("fn set_{}(i: i32, value: {}) {{ {} }}\n", access.name, value, set);
}

}  // namespace onnxray::webgpu
