#pragma once

#include "onnxray/attribute.h"
#include "onnxray/datum.h"

namespace onnxray {

/// An element of a small tensor, in terms of dimensions. That of an integer or bool tensor has the denominator 1.
struct Fraction {
  Dim numerator = Dim::unknown();
  Dim denominator = 1;  ///< positive
  /// The element is only the float nearest to the fraction, but has the same floor and ceiling.
  bool rounded = false;

  [[nodiscard]] bool is_unknown() const { return numerator.is_unknown() || denominator.is_unknown(); }
  bool operator==(const Fraction&) const = default;
};

/// How a sequence was cut from one tensor: along `axis`, whose size was `total`, into items of size `chunk` and a
/// last one that may be shorter.
struct Cut {
  size_t axis;
  Dim total;
  Dim chunk;
};

/// All that inference has proved about a value.
struct ONNXRAY_API Inferred {
  /// Tensors with more elements than this have no `elements`.
  static constexpr int64_t max_elements = 128;

  Type type = {};
  /// Its content, if that is the same in every run. The value need not be constant: it may be a fixed shape.
  TensorPtr content = {};
  /// Otherwise the elements of a small tensor, row by row, of which some may be unknown; or none.
  std::vector<Fraction> elements = {};
  /// Integers that are sure to occur in the tensor unless it is empty, such as the two ends of a Range.
  std::vector<Dim> occurring = {};
  /// The same for each position of a short last axis, as in a list of coordinates; or none.
  std::vector<std::vector<Dim>> columns = {};
  /// The number of items of a sequence; 0 or 1 for an optional.
  Dim length = Dim::unknown();
  /// Each item of a sequence whose length is a known small number, or the content of an optional; or none.
  std::vector<Inferred> items = {};
  /// Null unless it is a sequence that was made so.
  std::shared_ptr<const Cut> cut = {};
  /// Whether `occurring` is the first and the last element, in that order.
  bool has_ends = false;
  /// Whether each element is 1 or true.
  bool is_all_ones = false;

  static Inferred of(TensorPtr tensor);
  /// All about a datum that exists.
  static Inferred of(const Datum& datum);
};

}  // namespace onnxray
