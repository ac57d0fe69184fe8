// One loop for all exact functions of elements and all types. The compiler makes vectors of it.

#include <type_traits>

#include "cpu/simd/halves.h"

namespace onnxray::cpu::ONNXRAY_ISA {
namespace {

/// A bool as it is stored: any byte but 0 is true.
enum Flag : uint8_t {};

template <class T> auto meaning(T x) {
  if constexpr (std::is_same_v<T, Flag>) {
    return x != 0;
  } else {
    return x;
  }
}

template <class A, class B, class Function>
void element_loop(const void* a, const void* b, const void* c, void* y, int64_t count) {
  const auto apply = [=](int64_t i) {
    const auto first = meaning(static_cast<const A*>(a)[i]);
    if constexpr (std::is_invocable_v<Function, A>) {
      return Function()(first);
    } else if constexpr (std::is_invocable_v<Function, A, B>) {
      return Function()(first, meaning(static_cast<const B*>(b)[i]));
    } else {
      return Function()(first, static_cast<const B*>(b)[i], static_cast<const B*>(c)[i]);
    }
  };
  using Result = std::conditional_t<std::is_same_v<decltype(apply(0)), bool>, uint8_t, decltype(apply(0))>;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) static_cast<Result*>(y)[i] = apply(i);
}

template <class T, class Function> ElementLoop loop_of(Function /*function*/) { return element_loop<T, T, Function>; }

template <class T> ElementLoop real_loop(Operation operation) {
  constexpr bool is_float = std::is_same_v<T, float>;
  switch (operation) {
    case Operation::Div: return loop_of<T>([](T a, T b) { return a / b; });
    case Operation::PRelu: return loop_of<T>([](T a, T b) { return a < 0 ? a * b : a; });
    case Operation::Neg: return loop_of<T>([](T a) { return -a; });
    case Operation::Abs:
      return loop_of<T>([](T a) -> T { return is_float ? __builtin_fabsf(static_cast<float>(a)) : __builtin_fabs(a); });
    case Operation::Floor:
      return loop_of<T>([](T a) -> T { return is_float ? __builtin_floorf(a) : __builtin_floor(a); });
    case Operation::Ceil: return loop_of<T>([](T a) -> T { return is_float ? __builtin_ceilf(a) : __builtin_ceil(a); });
    case Operation::Round:
      return loop_of<T>([](T a) -> T { return is_float ? __builtin_nearbyintf(a) : __builtin_nearbyint(a); });
    case Operation::IsNaN: return loop_of<T>([](T a) { return __builtin_isnan(a) != 0; });
    default: return nullptr;
  }
}

template <class T> ElementLoop integer_loop(Operation operation) {
  using Bits = std::make_unsigned_t<T>;
  switch (operation) {
    case Operation::Div: return loop_of<T>([](T a, T b) { return static_cast<T>(a / b); });
    case Operation::Neg: return loop_of<Bits>([](Bits a) { return static_cast<Bits>(0 - a); });
    case Operation::Abs: return loop_of<T>([](T a) { return static_cast<Bits>(a > 0 ? a : 0 - static_cast<Bits>(a)); });
    default: return nullptr;
  }
}

/// `Wrapping` is T without the overflows that C++ forbids.
template <class T, class Wrapping> ElementLoop number_loop(Operation operation) {
  // NOLINTBEGIN(misc-redundant-expression): tests for NaN
  switch (operation) {
    case Operation::Add: return loop_of<Wrapping>([](Wrapping a, Wrapping b) -> Wrapping { return a + b; });
    case Operation::Sub: return loop_of<Wrapping>([](Wrapping a, Wrapping b) -> Wrapping { return a - b; });
    case Operation::Mul: return loop_of<Wrapping>([](Wrapping a, Wrapping b) -> Wrapping { return a * b; });
    case Operation::Max: return loop_of<T>([](T a, T b) { return (int{a > b} | int{a != a}) != 0 ? a : b; });
    case Operation::Min: return loop_of<T>([](T a, T b) { return (int{a < b} | int{a != a}) != 0 ? a : b; });
    case Operation::Equal: return loop_of<T>([](T a, T b) { return a == b; });
    case Operation::Less: return loop_of<T>([](T a, T b) { return a < b; });
    case Operation::Greater: return loop_of<T>([](T a, T b) { return a > b; });
    case Operation::LessOrEqual: return loop_of<T>([](T a, T b) { return a <= b; });
    case Operation::GreaterOrEqual: return loop_of<T>([](T a, T b) { return a >= b; });
    default: break;
  }
  // NOLINTEND(misc-redundant-expression)
  if constexpr (std::is_floating_point_v<T>) {
    return real_loop<T>(operation);
  } else {
    return integer_loop<T>(operation);
  }
}

ElementLoop logic_loop(Operation operation) {
  switch (operation) {
    case Operation::And: return loop_of<Flag>([](bool a, bool b) { return a && b; });
    case Operation::Or: return loop_of<Flag>([](bool a, bool b) { return a || b; });
    case Operation::Xor: return loop_of<Flag>([](bool a, bool b) { return a != b; });
    case Operation::Equal: return loop_of<Flag>([](bool a, bool b) { return a == b; });
    case Operation::Not: return loop_of<Flag>([](bool a) { return !a; });
    default: return nullptr;
  }
}

template <class Word> ElementLoop choice_loop() {
  const auto choose = [](bool condition, Word yes, Word no) { return condition ? yes : no; };
  return element_loop<Flag, Word, decltype(choose)>;
}

ElementLoop loop_for(Operation operation, Number type) {
  const bool chooses = operation == Operation::Where;
  switch (type) {
    case Number::Float: return chooses ? choice_loop<uint32_t>() : number_loop<float, float>(operation);
    case Number::Double: return chooses ? choice_loop<uint64_t>() : number_loop<double, double>(operation);
    case Number::Int64: return chooses ? choice_loop<uint64_t>() : number_loop<int64_t, uint64_t>(operation);
    case Number::Int32: return chooses ? choice_loop<uint32_t>() : number_loop<int32_t, uint32_t>(operation);
    case Number::Int8: return chooses ? choice_loop<uint8_t>() : number_loop<int8_t, uint8_t>(operation);
    case Number::UInt8: return chooses ? choice_loop<uint8_t>() : number_loop<uint8_t, uint8_t>(operation);
    case Number::Bool: return chooses ? choice_loop<uint8_t>() : logic_loop(operation);
    default: return chooses ? choice_loop<uint16_t>() : nullptr;
  }
}

/// As `Tensor::assign` has it: a real number goes to the nearest int64 towards 0, and then wraps.
template <class To> struct Convert {
  template <class From> auto operator()(From x) const {
    if constexpr (std::is_same_v<To, Flag>) {
      return x != 0;
    } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      const From limit = 0x1p63F;
      const auto inside = static_cast<int64_t>(x > -limit && x < limit ? x : 0);
      return static_cast<To>(x >= limit ? INT64_MAX : x <= -limit ? INT64_MIN : inside);
    } else {
      return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 elements are numbers
    }
  }
};

/// What `choose` gives for a value of that type, or null for the types of 16 bits.
template <class Choose> ElementLoop with_type(Number type, Choose choose) {
  switch (type) {
    case Number::Float: return choose(float{});
    case Number::Double: return choose(double{});
    case Number::Int64: return choose(int64_t{});
    case Number::Int32: return choose(int32_t{});
    case Number::Int8: return choose(int8_t{});
    case Number::UInt8: return choose(uint8_t{});
    case Number::Bool: return choose(Flag{});
    default: return nullptr;
  }
}

template <class To, class From, To (*Function)(From)>
void convert_vectors(const void* x, const void* /*b*/, const void* /*c*/, void* y, int64_t count) {
  const auto* from = static_cast<const std::byte*>(x);
  auto* to = static_cast<std::byte*>(y);
  for (; count >= lanes; count -= lanes, from += sizeof(From), to += sizeof(To)) store(to, Function(load<From>(from)));
  if (count == 0) return;
  From rest = {};
  __builtin_memcpy(&rest, from, count * sizeof(From) / lanes);
  const To made = Function(rest);
  __builtin_memcpy(to, &made, count * sizeof(To) / lanes);
}

ElementLoop conversion(Number from, Number to) {
  if (from == Number::Half && to == Number::Float) return convert_vectors<Floats, Halves, from_halves>;
  if (from == Number::Brain && to == Number::Float) return convert_vectors<Floats, Halves, from_brains>;
  if (from == Number::Float && to == Number::Half) return convert_vectors<Halves, Floats, to_halves>;
  if (from == Number::Float && to == Number::Brain) return convert_vectors<Halves, Floats, to_brains>;
  return with_type(from, [to]<class From>(From) {
    return with_type(to, []<class To>(To) { return loop_of<From>(Convert<To>()); });
  });
}

void repeat(const void* x, int64_t stride, int64_t width, void* y, int64_t rows, int64_t count) {
  const auto fill = [=]<class Word>(Word* to) {
    for (int64_t row = 0; row < rows; ++row, to += count) {
      const auto word = load<Word>(static_cast<const std::byte*>(x) + row * stride * width);
      for (int64_t i = 0; i < count; ++i) to[i] = word;
    }
  };
  switch (width) {
    case 1: return fill(static_cast<uint8_t*>(y));
    case 2: return fill(static_cast<uint16_t*>(y));
    case 4: return fill(static_cast<uint32_t*>(y));
    default: return fill(static_cast<uint64_t*>(y));
  }
}

}  // namespace

void add_element_loops(Kernels& kernels) {
  kernels.loop_for = loop_for;
  kernels.conversion = conversion;
  kernels.repeat = repeat;
}

}  // namespace onnxray::cpu::ONNXRAY_ISA
