#pragma once

#include "onnxray/range_context.h"
#include "onnxray/typed_context.h"

namespace onnxray {

/// What is known of one element of a tensor. By default, nothing.
struct Element {
  /// A score that is so far below another gets the weight 0 from Softmax, in each float type.
  static constexpr double underflow = 750;

  ValueRange range = {};
  /// An integer or bool as an expression of sizes, positions, and names for other elements.
  Dim formula = Dim::unknown();

  static Element number(double value) { return {{value, value}}; }
  static Element integer(Dim value) { return {{}, std::move(value)}; }
  static Element truth(Truth truth) {
    return truth == Truth::Unknown ? Element{} : integer(truth == Truth::Yes ? 1 : 0);
  }
  /// One or the other.
  static Element either(const Element& a, const Element& b) {
    return {hull(a.range, b.range), a.formula == b.formula ? a.formula : Dim::unknown()};
  }

  [[nodiscard]] bool is(double value) const { return range.low == value && range.high == value; }
};

class ElementContext;

/// The trait of an operator that tells an element of its first output from its position. The `depends` analysis reads
/// masks and computed indices with it. A view needs none.
struct Elements {
  static constexpr std::string_view name = "elements";
  using Value = std::function<Element(ElementContext&)>;
};

/// What a rule of `Elements` sees. It gives the exact result; rounding and overflow are allowed for. It may take it
/// that the element exists, and that no number is NaN.
///
///     .with<Elements>([](ElementContext& node) { return Element::either(node.input(0), node.input(1)); })
class ONNXRAY_API ElementContext : public TypedContext {
 public:
  using TypedContext::TypedContext;
  virtual ~ElementContext() = default;

  /// The position of the element on each axis.
  [[nodiscard]] virtual const Shape& place() const = 0;
  /// An element of an input, at a place of which some positions may be unknown. That of an integer or bool has a
  /// formula.
  [[nodiscard]] virtual Element input(size_t index, Shape place) = 0;
  /// The one that broadcasting puts here.
  [[nodiscard]] Element input(size_t index);
  /// As `facts().decide`. What stays open is noted, as it may be the edge of a mask.
  [[nodiscard]] virtual Truth decide(const Condition& condition) = 0;
  /// A number that some element reaches in each line of an input along `axis`.
  [[nodiscard]] virtual double least_peak(size_t index, size_t axis) = 0;
  /// What an element of a product of queries and keys is assumed to be.
  [[nodiscard]] virtual Element score() const = 0;
};

}  // namespace onnxray
