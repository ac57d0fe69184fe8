// Rewrites of two element-wise nodes that one can stand for.

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// Whether a cast from `to` gives what one from `from` would: it has all of those numbers, and is of the same kind.
bool keeps_every_number(ElementType from, ElementType to) {
  using enum ElementType;
  switch (from) {
    case Bool: return to == Int32 || to == Int64 || to == Float;
    case Int8:
    case UInt8:
    case Int16:
    case UInt16: return to == Int32 || to == Int64;
    case Int32: return to == Int64;
    case Float16: return to == Float || to == Double;
    case Float: return to == Double;
    default: return false;
  }
}

bool loses_nothing(const Match& match) {
  const auto type = [&](const char* name) { return element_type_of(match.context(), match[name]); };
  // Text and the 8-bit floats may depend on the type that they are made from.
  const bool is_plain = type("y") == type("x") || type("y") == ElementType::Bool || bit_width(type("y")) >= 16;
  return is_plain && keeps_every_number(type("x"), type("wide"));
}

}  // namespace

// The reciprocal of a root neither overflows nor is subnormal, as that of another number may be.
void merge_reciprocals(RewriteContext& context) {
  Pattern("root = shared Sqrt(_); Mul(x, Reciprocal(root) | Div(1, root))", "Div(x, root)").apply(context);
}

void merge_casts(RewriteContext& context) {
  Pattern("wide = shared Cast<...>(x); y = Cast<...>(wide)", "Cast<...y>(x)")
      .where(loses_nothing)
      .exact()
      .apply(context);
}

}  // namespace onnxray::rewrites
