#pragma once

#include "onnxray/analysis.h"

namespace onnxray {

/// What a value holds: plain data, sizes, axes, or both of those.
enum class Tag : uint8_t { Weight = 0, Shape = 1, Axes = 2, Ambiguous = 3 };

/// `weight`, `shape`, `axes` or `ambiguous`.
constexpr std::string_view name_of(Tag tag) {
  return tag == Tag::Weight ? "weight" : tag == Tag::Shape ? "shape" : tag == Tag::Axes ? "axes" : "ambiguous";
}

/// Tells the arithmetic on sizes and axes apart from the computation on data, in every graph of a model.
struct ShapeTags : AnalysisResult {
  static constexpr std::string_view name = "shape_tag";

  ValueMap<Tag> values;
  /// A node has the tags of its outputs.
  NodeMap<Tag> nodes;

  Tag operator[](const Value& value) const { return values[value]; }
  Tag operator[](const Node& node) const { return nodes[node]; }
};

}  // namespace onnxray
