#include "inference/contents.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/inferrer.h"
#include "onnxray/kernel_context.h"
#include "support/exceptions.h"

namespace onnxray::inference {
namespace {

/// Floats seldom decide a shape, so fewer of them are computed.
constexpr int64_t max_computed_floats = 1024;
/// A longer string is no input of a computation, as each node could double it.
constexpr size_t max_computed_string = 1024;

bool has_long_string(const Tensor& tensor) {
  const auto is_long = [](const std::string& text) { return text.size() > max_computed_string; };
  return tensor.element_type() == ElementType::String && std::ranges::any_of(tensor.data<std::string>(), is_long);
}

/// Runs the kernel. If it refuses, nothing is claimed: what runtimes do then is not specified.
std::optional<std::vector<Datum>> try_kernel(RuleCall& call, std::span<const Datum> inputs,
                                             std::span<const Type> types) {
  std::vector<Datum> outputs(types.size());
  try {
    KernelContext context(call.node, call.definition, inputs, types, outputs);
    call.definition.kernel(context);
  } catch (const Error& error) {
    if (call.node.subgraphs().empty()) call.inferrer->warn(call.node, error.diagnostic().message);
    return std::nullopt;
  } catch (...) {
    throw current_error().at(call.node.place());
  }
  return outputs;
}

void pass_through_view(RuleCall& call) {
  const Inferred& source = *call.inputs[0].value;
  Inferred& output = call.outputs[0];
  if (!output.type.is_tensor() || output.type.element_type != source.type.element_type || output.content) return;
  if (output.occurring.empty()) output.occurring = source.occurring;
  output.has_ends = source.has_ends && output.occurring == source.occurring;
  output.is_all_ones = source.is_all_ones;
  const int64_t count = known_count(output.type);
  if (count < 0 || count != known_count(source.type)) return;
  if (source.content && source.type.shape == output.type.shape) {
    output.content = source.content;
  } else if (const Tensor* tensor = call.content(0)) {
    output.content = StoredTensor::of(tensor->reshaped(sizes_of(*output.type.shape)));
  } else if (output.elements.empty()) {
    output.elements = call.elements(0, may_be_sizes(source.type)).value_or(std::vector<Fraction>());
  }
}

bool is_worth_computing(const RuleCall& call, int64_t budget) {
  bool wanted = false;
  bool affordable = true;
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Inferred& output = call.outputs[i];
    if (call.node.output(i) == nullptr || output.content) continue;
    if (!output.type.is_tensor() || !output.type.shape) return false;
    const int64_t count = known_count(output.type);
    const int64_t most = count >= 0 ? count : call.scope->facts->bounds(product(*output.type.shape)).high;
    const bool only_data = count >= 0 && is_floating(output.type.element_type);
    wanted = wanted || !only_data || count <= max_computed_floats;
    // A string may be of any length, so few are computed. The parts of split ones are in proportion to the input.
    const bool is_moderate = output.type.element_type == ElementType::String ? count < 0 : most <= max_content_elements;
    affordable = affordable && (most <= Inferred::max_elements || (budget > 0 && is_moderate));
  }
  return wanted && affordable;
}

/// Runtimes differ in the last bit of a Log or a MatMul, and a size may be the floor of one.
bool may_round_otherwise(const Operator& definition, const Tensor& result) {
  if (!is_floating(result.element_type()) || definition.continuous_inputs.empty() || !definition.passed_inputs.empty())
    return false;
  return std::ranges::any_of(result.to_vector<double>(), [](double number) { return number != std::floor(number); });
}

/// Returns false if an input is not known.
bool compute_outputs(RuleCall& call, int64_t& budget) {
  const auto is_unknown = [](const RuleCall::Input& input) { return input.value != nullptr && !input.value->content; };
  if (std::ranges::any_of(call.inputs, is_unknown)) return false;
  if (!is_worth_computing(call, budget) || !call.definition.is_deterministic(call.node)) return true;
  std::vector<Datum> inputs(call.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (call.inputs[i].value == nullptr) continue;
    const Tensor* tensor = call.content(i);
    if (tensor == nullptr || has_long_string(*tensor)) return true;
    inputs[i] = *tensor;
  }
  std::vector<Type> types;
  for (const Inferred& output : call.outputs) types.push_back(output.type);
  const std::optional<std::vector<Datum>> results = try_kernel(call, inputs, types);
  for (size_t i = 0; results && i < results->size(); ++i) {
    if (call.node.output(i) == nullptr || (*results)[i].kind() != Datum::Kind::Tensor) continue;
    budget -= static_cast<int64_t>((*results)[i].tensor().bytes().size());
    if (may_round_otherwise(call.definition, (*results)[i].tensor())) continue;
    std::vector<Dim> occurring = std::move(call.outputs[i].occurring);
    call.outputs[i] = Inferred::of((*results)[i]);
    call.outputs[i].occurring = std::move(occurring);
  }
  return true;
}

/// Runs the kernel on the elements' numbers in place of the elements, which shows where each one goes.
void follow_moved_elements(RuleCall& call) {
  std::vector<Type> types;
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const Inferred& output = call.outputs[i];
    const int64_t count = call.node.output(i) == nullptr ? 0 : known_count(output.type);
    if (count < 0 || count > Inferred::max_elements || output.content || !output.elements.empty()) return;
    types.push_back(Type::tensor(ElementType::Int64, output.type.shape));
  }
  std::vector<Datum> inputs(call.inputs.size());
  std::vector<Fraction> pool = {Fraction{0}};
  bool any_known = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Inferred* input = call.inputs[i].value;
    if (input == nullptr) continue;
    if (std::ranges::find(call.moved, i) == call.moved.end()) {
      const Tensor* tensor = call.content(i);
      if (tensor == nullptr) return;
      inputs[i] = *tensor;
      continue;
    }
    const int64_t count = known_count(input->type);
    if (count < 0 || count > Inferred::max_elements) return;
    Tensor numbers(ElementType::Int64, sizes_of(*input->type.shape));
    std::iota(numbers.mutable_data<int64_t>().begin(), numbers.mutable_data<int64_t>().end(), pool.size());
    inputs[i] = std::move(numbers);
    const std::optional<std::vector<Fraction>> elements = call.elements(i, may_be_sizes(input->type));
    any_known = any_known || elements.has_value();
    if (elements) pool.insert(pool.end(), elements->begin(), elements->end());
    if (!elements) pool.resize(pool.size() + count);
  }
  const std::optional<std::vector<Datum>> results = any_known ? try_kernel(call, inputs, types) : std::nullopt;
  for (size_t i = 0; results && i < results->size(); ++i) {
    if (call.node.output(i) == nullptr) continue;
    const std::span<const int64_t> numbers = (*results)[i].tensor().data<int64_t>();
    call.outputs[i].elements.reserve(numbers.size());
    for (const int64_t number : numbers) call.outputs[i].elements.push_back(pool.at(number));
  }
}

}  // namespace

bool may_be_sizes(const Type& type) {
  constexpr int64_t longest_shape = 8;
  return (type.element_type == ElementType::Int64 || type.element_type == ElementType::Int32) && type.shape &&
         type.shape->size() <= 1 && known_count(type) <= longest_shape;
}

void settle_elements(Inferred& value) {
  std::vector<Fraction>& elements = value.elements;
  const ElementType type = value.type.element_type;
  const bool integral = is_integer(type) || type == ElementType::Bool;
  if (elements.empty() && (!integral || value.content || known_count(value.type) != 0)) return;
  const bool fit = known_count(value.type) == std::ssize(elements) && std::ssize(elements) <= Inferred::max_elements;
  if (value.content || !fit || (!elements.empty() && std::ranges::all_of(elements, &Fraction::is_unknown))) {
    elements = {};
    return;
  }
  const auto is_number = [&](const Fraction& element) {
    return element.numerator.is_integer() && element.denominator.is_integer() && !element.rounded &&
           (!integral || element.denominator == 1);
  };
  if (!(integral || is_floating(type)) || !std::ranges::all_of(elements, is_number)) return;
  Tensor tensor(type, sizes_of(*value.type.shape));
  if (integral) {
    std::vector<int64_t> numbers;
    numbers.reserve(elements.size());
    for (const Fraction& element : elements) numbers.push_back(element.numerator.integer());
    tensor.assign(numbers);
  } else {
    std::vector<double> numbers;
    numbers.reserve(elements.size());
    for (const Fraction& element : elements) {
      // A fraction does not know the sign of a zero.
      if (element.numerator == 0) return;
      numbers.push_back(static_cast<double>(element.numerator.integer()) /
                        static_cast<double>(element.denominator.integer()));
    }
    tensor.assign(numbers);
  }
  value.content = StoredTensor::of(std::move(tensor));
  elements = {};
}

void derive_contents(RuleCall& call, int64_t& budget) {
  // The kernel knows best how floats round, so only a rule's integers spare running it.
  for (Inferred& output : call.outputs) {
    if (!is_floating(output.type.element_type)) settle_elements(output);
  }
  if (call.gave_up || call.disputed || call.outputs.empty()) return;
  if (!call.inputs.empty() && call.inputs[0].value != nullptr && call.definition.is_view(call.node)) {
    pass_through_view(call);
  }
  if (call.definition.kernel && call.definition.shape && !compute_outputs(call, budget) && !call.moved.empty()) {
    follow_moved_elements(call);
  }
  for (Inferred& output : call.outputs) settle_elements(output);
}

}  // namespace onnxray::inference
