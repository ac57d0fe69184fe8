#pragma once

#include "onnxray/typed_context.h"

namespace onnxray {

/// The positions along one axis of an input that an element of an output reads. By default, all.
struct AxisRead {
  /// The axis of the output whose position `first` and `last` are expressions of; none if they are the same for all.
  std::optional<size_t> axis = {};
  /// Both are included, and may lie outside the input. They count only if they are proved to rise, or to fall, with
  /// the position.
  Dim first = Dim::unknown();
  Dim last = Dim::unknown();
};

/// One for each axis of the input.
using AxisReads = std::vector<AxisRead>;

class ReadContext;

/// The trait of an operator that says which elements of its inputs each element of its outputs reads, for the `depends`
/// analysis. A view needs none.
struct Reads {
  static constexpr std::string_view name = "reads";
  using Value = std::function<void(ReadContext&)>;
};

/// What a rule of `Reads` sees and sets. An output reads all of each input of which the rule says nothing. So it must
/// say nothing of an input whose elements decide a size.
///
///     .with<Reads>([](ReadContext& node) {  // y[b, t] from x[b, t - 2] to x[b, t]
///       node.reads(0, 0, {node.same(0), {1, node.position() - 2, node.position()}});
///     })
class ONNXRAY_API ReadContext : public TypedContext {
 public:
  using TypedContext::TypedContext;
  virtual ~ReadContext() = default;

  /// Stands for the position along `AxisRead::axis`.
  [[nodiscard]] virtual const Dim& position() const = 0;
  /// The position that the element has on this axis of the output.
  [[nodiscard]] AxisRead same(size_t axis) const { return {axis, position(), position()}; }
  /// That for each of `rank` axes.
  [[nodiscard]] AxisReads same_axes(size_t rank) const;
  /// For an input of the shape `from` that is broadcast to `to`, which are the output's first axes.
  [[nodiscard]] AxisReads broadcast_axes(const Shape& from, const Shape& to) const;

  /// Where on an axis of `size` the numbers in an input point, by their own position: `AxisRead::axis` is an axis of
  /// that input. With `column`, only the numbers at that place of its last axis count. Negative ones count from the
  /// end.
  [[nodiscard]] virtual AxisRead indexed_by(size_t input, const Dim& size, std::optional<int64_t> column = {}) = 0;
  /// The part of an axis of `value` outside which it is 0, as masked attention weights are. `AxisRead::axis` is another
  /// axis of the value. The trait `Elements` proves this.
  [[nodiscard]] virtual AxisRead nonzero_part(const Value& value, size_t axis) = 0;
  /// The same for the keys that an attention mask leaves: one of bools hides by false, and another is added to the
  /// scores.
  [[nodiscard]] virtual AxisRead visible_part(const Value& mask, size_t axis) = 0;

  /// These do nothing if the node omits the output or the input. What several calls say of one pair adds up.
  virtual void reads(size_t output, size_t input, AxisReads axes) = 0;
  /// The output has the input's elements in their order, or a function of each.
  virtual void reshapes(size_t output, size_t input) = 0;
  virtual void ignores(size_t output, size_t input) = 0;
  /// Output 0 reads each input where broadcasting puts it.
  void reads_elementwise();
  /// The node runs one subgraph, once, and gives its outputs as they are. The trait `border` says which.
  virtual void takes_branch() = 0;
};

}  // namespace onnxray
