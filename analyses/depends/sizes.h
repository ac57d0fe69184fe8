#pragma once

#include <set>
#include <unordered_map>

#include "onnxray/inference.h"

namespace onnxray::analyses {

/// Symbols of the analysis's own, whose names the model does not use, and what holds of the model's sizes.
class SizeKnowledge {
 public:
  SizeKnowledge(const Model& model, const ShapeInference& shapes);

  [[nodiscard]] const ShapeInference& shapes() const { return shapes_; }
  /// The position along an axis. It has no bounds, so that an expression of it is also right beyond the axis.
  [[nodiscard]] const Dim& index() const { return index_; }
  /// One symbol for each `role`.
  [[nodiscard]] Dim symbol(std::string_view role, Interval range = {0, Interval::no_high}) const;
  /// `formula` with `position` for the index.
  [[nodiscard]] Dim at(const Dim& formula, const Dim& position) const;
  [[nodiscard]] bool has_index(const Dim& formula) const;
  /// Whether the input sizes and the index decide it.
  [[nodiscard]] bool is_sized(const Dim& formula) const;

  /// Null unless it is a tensor of a known rank.
  [[nodiscard]] const Shape* shape(const Value& value) const;
  /// What holds in `graph` whenever one of the values, which may be null, has an element.
  const Facts& when_filled(const Graph& graph, std::span<const Value* const> values);
  /// Whether `a <= b` at each index from 0 on.
  bool is_at_most(const Graph& graph, const Dim& a, const Dim& b);

 private:
  [[nodiscard]] std::set<std::string> positive_symbols(const Value& value) const;

  const ShapeInference& shapes_;
  std::set<std::string> input_dims_;
  Dim index_;
  std::map<std::pair<const Graph*, std::set<std::string>>, Facts> filled_;
  std::map<const Graph*, std::unordered_map<Dim, bool>> is_nonnegative_;
};

/// `formula` with `by` in place of `symbol`.
Dim replaced(const Dim& formula, const Dim& symbol, const Dim& by);
bool mentions(const Dim& formula, const Dim& symbol);

}  // namespace onnxray::analyses
