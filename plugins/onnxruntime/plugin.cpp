// Lets `Registry::load_plugin` take the custom-operator libraries of ONNX Runtime.

#include "onnxray/plugin.h"

#include <algorithm>

#include "library.h"

namespace onnxray::ort {
namespace {

/// No trait is given: a library does not say that an operator is deterministic.
void define_operator(Registry& registry, Overloads overloads) {
  // In every opset, ONNX Runtime takes the kernels for the version at which the first one starts.
  const int since = overloads.front().opsets.first;
  std::erase_if(overloads, [&](const CustomOperator& overload) { return !overload.opsets.contains(since); });
  if (overloads.empty()) return;
  std::stable_partition(overloads.begin(), overloads.end(), std::mem_fn(&CustomOperator::is_for_cpu));
  const auto shared = std::make_shared<const Overloads>(std::move(overloads));
  const CustomOperator& first = shared->front();
  OperatorBuilder builder = registry.op(first.domain, first.name, {since});
  builder.shape([shared](ShapeContext& node) { infer_outputs(*shared, node); });
  if (first.is_for_cpu) builder.kernel([shared](KernelContext& node) { run_kernel(*shared, node); });
}

bool load_library(Registry& registry, const std::string& path) {
  const std::vector<CustomOperator>* operators = operators_in(path);
  if (operators == nullptr) return false;
  std::map<std::pair<std::string, std::string>, Overloads> by_name;
  for (const CustomOperator& overload : *operators) by_name[{overload.domain, overload.name}].push_back(overload);
  for (const auto& [name, overloads] : by_name) define_operator(registry, overloads);
  return true;
}

}  // namespace
}  // namespace onnxray::ort

ONNXRAY_PLUGIN("onnxruntime-libraries", registry) { registry.add_loader(onnxray::ort::load_library); }
