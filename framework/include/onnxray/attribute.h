#pragma once

#include <string>
#include <variant>
#include <vector>

#include "onnxray/tensor.h"
#include "onnxray/type.h"

namespace onnxray {

class Graph;

using TensorPtr = std::shared_ptr<const StoredTensor>;

/// What an attribute holds. A sparse tensor is a TensorPtr that loads as a dense one. Graphs belong to the model.
using AttributeValue = std::variant<std::monostate, int64_t, float, std::string, TensorPtr, Graph*, Type,
                                    std::vector<int64_t>, std::vector<float>, std::vector<std::string>,
                                    std::vector<TensorPtr>, std::vector<Graph*>, std::vector<Type>>;

struct Attribute {
  std::string name;
  AttributeValue value;
  /// Inside a function: the caller's attribute that this one stands for.
  std::string reference = {};
};

}  // namespace onnxray
