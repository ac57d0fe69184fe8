#pragma once

#include "onnxray/tools/trials.h"
#include "trials/size_search.h"

namespace onnxray::tools {

/// How to make up inputs. The same choice gives the same data on every machine.
struct RandomChoice {
  uint64_t seed = 0;
  /// The size to aim for, given a dimension's axis and its position among all that are free.
  std::function<int64_t(size_t axis, size_t position)> preferred_size = [](size_t axis, size_t) {
    return axis == 0 ? 1 : 16;
  };
  /// Each size aims to be larger than it is in these.
  Inputs earlier = {};
  /// Integers are often indices or masks, which small ones suit.
  Interval integers = {0, 1};
  /// That of all floats, unless it is 0.
  int sign = 0;
  /// Sizes meet these, beside the model's requirements.
  std::vector<Condition> conditions = {};
  int64_t search_steps = usual_search_steps;
};

/// As `random_inputs`.
Inputs with_random_inputs(const Graph& graph, const Shapes& shapes, Inputs given, const RandomChoice& choice);

}  // namespace onnxray::tools
