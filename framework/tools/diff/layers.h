#pragma once

#include "diff/table.h"

namespace onnxray::terms {

/// Linear functions of one value by constant floats, with the factor and term of each channel beside the weights.
/// Two get one number if they agree once those are multiplied out, as a tool that folds them would have done.
class Layers {
 public:
  explicit Layers(Table& table) : table_(table) {}

  /// `plain` is the result of `name` on `x` and `weights`. Nothing unless the weights are constant floats.
  std::optional<Term> make(std::string_view name, const Term& x, Term weights, size_t weight_axis, const Term& plain,
                           size_t axis);
  /// `term` times, over, plus or minus `constant`, which has its shape. Nothing unless the term is a layer, and the
  /// constant has one moderate number for each channel.
  std::optional<Term> with_constant(const Term& term, const Term& constant, bool multiplies, bool inverts);

 private:
  struct Weights {
    size_t identity;
    std::span<const std::byte> floats;
    int64_t offset;
    Sizes sizes;  ///< the channels come first
    Sizes strides;

    [[nodiscard]] double at(int64_t channel, int64_t index) const;
    [[nodiscard]] int64_t per_channel() const { return element_count(std::span(sizes).subspan(1)); }
  };
  struct Channel {
    double factor = 1;
    double term = 0;
    double magnitude = 0;  ///< of all that went into the term, which bounds its rounding
  };
  struct Layer {
    size_t family;  ///< the same for all that differ only in their constants
    Weights weights;
    std::vector<Channel> channels;
    Dim channel_pitch;  ///< in the result
    Shape shape;
    int64_t history = 0;
  };

  /// The number by which `old` must be multiplied to give `layer`, if there is one.
  static std::optional<Factor> ratio(const Layer& layer, const Layer& old);
  Term term_of(Layer layer);
  std::optional<std::vector<double>> channel_numbers(const Term& constant, const Layer& layer);

  Table& table_;
  std::unordered_map<size_t, Layer> layers_;
  std::unordered_map<size_t, std::vector<size_t>> families_;
};

}  // namespace onnxray::terms
