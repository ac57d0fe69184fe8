#include "depends/constant_pattern.h"

#include <algorithm>
#include <cmath>

namespace onnxray::analyses {

ConstantPattern::ConstantPattern(const StoredTensor& content) : shape_(content.shape()) {
  constexpr int64_t largest_table = int64_t{1} << 16;
  constexpr int64_t largest_square = int64_t{1} << 24;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] != 1) long_axes_.push_back(axis);
  }
  const bool is_square = long_axes_.size() == 2 && shape_[long_axes_[0]] == shape_[long_axes_[1]];
  if (content.size() == 0 || content.size() > (is_square ? largest_square : largest_table)) return;
  std::vector<double> numbers = content.load().to_vector<double>();
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return;
  range_ = {std::ranges::min(numbers), std::ranges::max(numbers)};
  if (long_axes_.size() == 1 && is_integer(content.element_type())) find_series(numbers);
  if (long_axes_.size() == 2) find_triangle(numbers);
  if (content.size() <= Inferred::max_elements) few_ = std::move(numbers);
}

void ConstantPattern::find_series(const std::vector<double>& numbers) {
  const double step = numbers[1] - numbers[0];
  const auto breaks = [&](double a, double b) { return b - a != step; };
  if (range_.magnitude() < 0x1p52 && std::ranges::adjacent_find(numbers, breaks) == numbers.end())
    series_ = {static_cast<int64_t>(numbers[0]), static_cast<int64_t>(step)};
}

void ConstantPattern::find_triangle(const std::vector<double>& numbers) {
  const int64_t rows = shape_[long_axes_[0]];
  const int64_t columns = shape_[long_axes_[1]];
  const auto number = [&](int64_t row, int64_t column) { return numbers[static_cast<size_t>(row * columns + column)]; };
  Triangle found{1 - rows, number(rows - 1, 0), number(0, columns - 1)};
  const auto on_diagonal = [&](int64_t offset) { return offset < 0 ? number(-offset, 0) : number(0, offset); };
  while (found.diagonal + 1 < columns && on_diagonal(found.diagonal + 1) == found.lower) ++found.diagonal;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if (number(row, column) != (column - row <= found.diagonal ? found.lower : found.upper)) return;
    }
  }
  if (found.lower != found.upper) triangle_ = found;
}

Element ConstantPattern::at(const Shape& place, const std::function<Truth(const Condition&)>& decide) const {
  if (series_) return Element::integer(series_->first + series_->second * place[long_axes_[0]]);
  if (triangle_) {
    const Truth is_lower = decide(le(place[long_axes_[1]] - place[long_axes_[0]], triangle_->diagonal));
    if (is_lower != Truth::Unknown)
      return Element::number(is_lower == Truth::Yes ? triangle_->lower : triangle_->upper);
  }
  int64_t offset = 0;
  for (const size_t axis : long_axes_) {
    if (few_.empty() || !place[axis].is_integer() || !Interval{0, shape_[axis] - 1}.contains(place[axis].integer()))
      return {range_};
    offset = offset * shape_[axis] + place[axis].integer();
  }
  return few_.empty() ? Element{range_} : Element::number(few_[static_cast<size_t>(offset)]);
}

}  // namespace onnxray::analyses
