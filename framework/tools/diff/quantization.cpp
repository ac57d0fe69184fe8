#include "diff/quantization.h"

#include <algorithm>
#include <cmath>

#include "onnxray/quantized_output.h"

namespace onnxray::tools {

std::optional<Quantization> Quantization::of(const Registry& registry, const Value& value) {
  const Node& node = *value.producer();
  const QuantizedOutput::Value* inputs = registry.find_trait<QuantizedOutput>(node);
  if (inputs == nullptr || value.output_index() != 0) return std::nullopt;
  const auto number = [](const Value* input) -> std::optional<double> {
    if (input == nullptr || !input->initializer() || input->initializer()->size() != 1) return std::nullopt;
    return input->initializer()->load().item<double>();
  };
  const std::optional<double> scale = number(node.input(inputs->scale));
  const Value* zero = node.input(inputs->zero_point);
  const std::optional<double> zero_point = zero != nullptr ? number(zero) : 0.0;
  if (!scale || !zero_point) return std::nullopt;
  return Quantization{*scale, *zero_point};
}

Tensor Quantization::reals(const Tensor& integers) const {
  std::vector<double> numbers = integers.to_vector<double>();
  for (double& number : numbers) number = scale * (number - zero_point);
  Tensor result(ElementType::Float, integers.shape());
  result.assign(numbers);
  return result;
}

Tensor Quantization::integers(const Tensor& reals, ElementType type) const {
  std::vector<double> numbers = reals.to_vector<double>();
  for (double& number : numbers)
    number = std::clamp(std::nearbyint(number / scale) + zero_point, lowest_of(type), largest_of(type));
  Tensor result(type, reals.shape());
  result.assign(numbers);
  return result;
}

}  // namespace onnxray::tools
