#pragma once

#include "depends/constant_pattern.h"
#include "depends/sizes.h"
#include "onnxray/id_map.h"
#include "onnxray/read_context.h"
#include "onnxray/stated_ranges.h"

namespace onnxray::analyses {

/// Works out single elements of values at symbolic places, backward through the nodes that make them.
///
/// A mask is read in two steps. At a place whose positions are all free, its comparisons stay open, and each is a
/// candidate for an edge. At places beyond a candidate, such as `key = query + past + 1 + distance`, they are decided.
class ElementFinder {
 public:
  ElementFinder(const Registry& registry, const Model& model, SizeKnowledge& sizes, const StatedRanges& stated,
                double largest_score);

  /// The two have the same elements, as on both sides of a call's border.
  void alias(const Value& value, const Value& origin) { origins_[value] = &origin; }

  /// As in ReadContext.
  AxisRead nonzero_part(const Value& value, size_t axis);
  AxisRead visible_part(const Value& mask, size_t axis);
  AxisRead indexed_by(const Value& indices, const Dim& size, std::optional<int64_t> column);
  /// Whether there has been a candidate for the edge of a mask, and whether one was proved.
  [[nodiscard]] bool has_met_masks() const { return has_met_masks_; }
  [[nodiscard]] bool has_proved_masks() const { return has_proved_masks_; }

 private:
  class Call;
  struct Found {
    Element element;
    std::vector<Dim> edges = {};  ///< what the comparisons that stayed open hold against 0
  };
  /// The position on one axis at which a comparison turns, by the position on `axis`.
  struct Edge {
    size_t axis;
    Dim position;
  };

  [[nodiscard]] Shape free_place(const Shape& shape) const;
  [[nodiscard]] Dim position_on(size_t axis) const { return sizes_.symbol(std::to_string(axis)); }
  [[nodiscard]] const Facts& facts_of(const Value& value);
  std::vector<Edge> edges_along(const Value& value, size_t axis);
  double least_peak(const Value& value, size_t axis);
  /// The part of the axis outside which all elements pass the test.
  AxisRead part_without(const Value& value, size_t axis, const std::function<bool(const Element&)>& is_left_out);

  Found find(const Value& value, Shape place);
  Found compute(const Value& value, const Shape& place);
  Element as_stored(const Element& exact, const Value& value);
  [[nodiscard]] bool fits(const Dim& formula, ElementType type, const Facts& facts) const;
  Dim unnamed(Interval range);

  const Registry& registry_;
  SizeKnowledge& sizes_;
  const StatedRanges& stated_;
  double largest_score_;
  ValueMap<const Value*> origins_;
  std::map<const Value*, std::vector<std::pair<Shape, Found>>> found_;
  std::map<const StoredTensor*, ConstantPattern> constants_;
  std::map<std::pair<const Value*, size_t>, double> peaks_;
  std::unordered_map<Dim, Interval> unnamed_;  ///< the symbols for integers of which only a range is known
  size_t depth_ = 0;
  int64_t steps_left_ = 0;
  bool has_met_masks_ = false;
  bool has_proved_masks_ = false;
};

}  // namespace onnxray::analyses
