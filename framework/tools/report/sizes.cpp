#include "report/sizes.h"

#include <algorithm>
#include <functional>

#include "trials/size_search.h"

namespace onnxray::tools {
namespace {

/// One sample, images of 224 by 224, and 128 of anything else.
int64_t usual_size(const Model& model, const InputSignature& inputs, const std::string& name) {
  for (const Value* input : model.graph().inputs()) {
    if (input->is_fixed_initializer()) continue;
    const Shape shape = inputs.type(*input).shape.value_or(Shape());
    const auto is_named = [&](const Dim& dim) { return dim.is_symbol() && dim.to_string() == name; };
    const auto axis = std::find_if(shape.begin(), shape.end(), is_named);
    if (axis == shape.end()) continue;
    if (axis == shape.begin() && shape.size() > 1) return 1;
    return shape.size() == 4 && std::count_if(shape.begin() + 1, shape.end(), std::mem_fn(&Dim::is_symbol)) == 2 ? 224
                                                                                                                 : 128;
  }
  return 128;
}

}  // namespace

Bindings typical_sizes(const Model& model, const Shapes& shapes, const DimRanges& given, int64_t largest) {
  Bindings fixed;
  Bindings usual;
  std::vector<FreeSize> free;
  for (const auto& [name, range] : shapes.inference().input_dims()) {
    const auto limit = given.find(name);
    if (limit != given.end() && limit->second.high != Interval::no_high) {
      usual[name] = fixed[name] = limit->second.high;
    } else {
      int64_t size =
          std::clamp(std::min(usual_size(model, shapes.inference().inputs(), name), largest), range.low, range.high);
      // The search goes upwards first, which is in vain from past a limit.
      while (size / 2 > range.low && shapes.facts(model.graph()).proves(lt(Dim::symbol(name, range), size))) size /= 2;
      usual[name] = size;
      free.push_back({name, range, size});
    }
  }
  std::vector<Condition> conditions;
  for (const Requirement& requirement : shapes.inference().requirements()) conditions.push_back(requirement.condition);
  return find_sizes(free, conditions, fixed).value_or(usual);
}

}  // namespace onnxray::tools
