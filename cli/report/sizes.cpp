#include "report/sizes.h"

#include <algorithm>

namespace onnxray::cli {
namespace {

/// One sample, images of 224 by 224, and 128 of anything else.
int64_t usual_size(const Model& model, const std::string& name) {
  for (const Value* input : model.graph().inputs()) {
    const Shape shape = input->declared_type().shape.value_or(Shape());
    const auto is_named = [&](const Dim& dim) { return dim.is_symbol() && dim.to_string() == name; };
    const auto axis = std::find_if(shape.begin(), shape.end(), is_named);
    if (axis == shape.end()) continue;
    if (axis == shape.begin() && shape.size() > 1) return 1;
    return shape.size() == 4 && std::count_if(shape.begin() + 1, shape.end(), std::mem_fn(&Dim::is_symbol)) == 2 ? 224
                                                                                                                 : 128;
  }
  return 128;
}

size_t count_broken(const std::vector<Requirement>& requirements, const Bindings& sizes) {
  return std::count_if(requirements.begin(), requirements.end(),
                       [&](const Requirement& requirement) { return requirement.condition.evaluate(sizes) == false; });
}

/// Moves one dimension to a near size that breaks fewer requirements, if there is one.
bool improve_size(const std::vector<Requirement>& requirements, Bindings& sizes, const std::string& name,
                  Interval range, int64_t direction) {
  constexpr int64_t farthest = 2048;
  const size_t broken = count_broken(requirements, sizes);
  int64_t& size = sizes[name];
  const int64_t before = size;
  for (int64_t step = 1; broken > 0 && step <= farthest && size != (direction > 0 ? range.high : range.low); ++step) {
    size += direction;
    if (count_broken(requirements, sizes) < broken) return true;
  }
  size = before;
  return false;
}

}  // namespace

Bindings typical_sizes(const Model& model, const Shapes& shapes, const DimRanges& given) {
  Bindings sizes;
  std::vector<std::pair<std::string, Interval>> free;
  for (const auto& [name, range] : shapes.inference().input_dims()) {
    const auto limit = given.find(name);
    if (limit != given.end() && limit->second.high != Interval::no_high) {
      sizes[name] = limit->second.high;
    } else {
      sizes[name] = std::clamp(usual_size(model, name), range.low, range.high);
      free.emplace_back(name, range);
    }
  }
  const std::vector<Requirement> requirements = shapes.inference().requirements();
  // Growing comes first: `total == past + seq or total == 1` should not end with a total of 1.
  const auto improve_any = [&](int64_t direction) {
    return std::any_of(free.begin(), free.end(), [&](const auto& dim) {
      return improve_size(requirements, sizes, dim.first, dim.second, direction);
    });
  };
  while (improve_any(+1) || improve_any(-1)) {
  }
  return sizes;
}

}  // namespace onnxray::cli
