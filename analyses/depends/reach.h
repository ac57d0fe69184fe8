#pragma once

#include "depends/sizes.h"
#include "onnxray/read_context.h"

namespace onnxray::analyses {

/// A factor of an axis that merges several, as the batch is of `[batch*seq]`. The axis has `outer * size * inner`
/// positions, and the digit of one is `position // inner % size`.
struct Digit {
  Dim outer;
  Dim size;
  Dim inner;

  bool operator==(const Digit&) const = default;
};

/// The positions `first` to `last` of an input's axis, by an element's position on one axis of its own tensor.
/// Both rise with the index, or both fall, over all integers. So the ends of a window give the ends of its span.
struct Span {
  std::optional<size_t> axis;  ///< none if the span is the same for all elements
  std::optional<Digit> digit;  ///< what the index stands for, if not the position
  bool falls;
  Dim first;
  Dim last;

  bool operator==(const Span&) const = default;
};

/// All positions of one axis of a model's input that an element of a value may depend on: those in any of the spans.
struct Reach {
  Dim extent;  ///< the size of that axis
  std::vector<Span> spans;

  [[nodiscard]] bool is_one_position() const { return spans.size() == 1 && spans[0].first == spans[0].last; }
  bool operator==(const Reach&) const = default;
};

/// How one tensor's elements get into another.
struct Passage {
  const Shape* from;  ///< null if the rank is unknown
  const Shape* to;
  bool is_reshape = false;
  AxisReads axes = {};  ///< empty for all of each
};

/// Moves spans through the nodes of one graph.
class SpanAlgebra {
 public:
  /// `filled` holds wherever the tensors that spans are moved to have elements.
  SpanAlgebra(SizeKnowledge& sizes, const Graph& graph, const Facts& filled)
      : sizes_(sizes), graph_(graph), filled_(filled) {}

  /// Adds to `into` what an element depends on by way of `passage`. Returns false if that may be everything.
  bool add(const Reach& reach, const Passage& passage, Reach& into);
  /// The ends for a position on `axis` of a value with this shape; nothing if they exclude no position.
  std::optional<std::pair<Dim, Dim>> ends(const Reach& reach, const Shape& shape, size_t axis);

 private:
  [[nodiscard]] Span over(const Span& span, const Dim& from, const Dim& to) const;
  [[nodiscard]] Span over_all(const Span& span, const Shape& shape) const;
  [[nodiscard]] Span through_read(const Span& span, const Passage& passage);
  [[nodiscard]] Span through_reshape(const Span& span, const Passage& passage) const;
  [[nodiscard]] Dim top_digit(const Dim& position, const Dim& inner) const;
  [[nodiscard]] std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) const;
  [[nodiscard]] bool is_same(const Dim& a, const Dim& b) const { return a == b || filled_.proves(eq(a, b)); }
  /// With the ends of the input's axis in place of those that reach them for every element.
  [[nodiscard]] Span clamped(Span span, const Shape* shape, const Dim& extent) const;
  [[nodiscard]] bool covers(const Span& span, const Shape* shape, const Dim& extent) const;
  void widen(Span& span, const Span& other);

  SizeKnowledge& sizes_;
  const Graph& graph_;
  const Facts& filled_;
};

}  // namespace onnxray::analyses
