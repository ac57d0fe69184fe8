// Reading an operator's signature, and matching nodes against it.

#include "custom_operator.h"

#include <fmt/format.h>

#include <algorithm>

namespace onnxray::ort {
namespace {

Parameters read_parameters(const OrtCustomOp& op, decltype(op.GetInputTypeCount) count, decltype(op.GetInputType) type,
                           decltype(op.GetInputCharacteristic) presence, decltype(op.GetVariadicInputMinArity) least) {
  Parameters parameters;
  for (size_t i = 0, end = count(&op); i < end; ++i)
    parameters.entries.push_back({type(&op, i), presence != nullptr ? presence(&op, i) : INPUT_OUTPUT_REQUIRED});
  if (least != nullptr && parameters.at(parameters.entries.size()) != nullptr)
    parameters.least_variadic = std::max(least(&op), 0);
  return parameters;
}

std::map<size_t, size_t> read_aliases(const OrtCustomOp& op) {
  std::map<size_t, size_t> aliases;
  if (op.version < 18 || op.GetAliasMap == nullptr) return aliases;
  int* inputs = nullptr;
  int* outputs = nullptr;
  const size_t count = op.GetAliasMap(&inputs, &outputs);
  for (size_t i = 0; i < count; ++i) aliases.emplace(outputs[i], inputs[i]);
  if (count > 0 && op.ReleaseAliasMap != nullptr) op.ReleaseAliasMap(inputs, outputs);
  return aliases;
}

bool suits(const CustomOperator& overload, const NodeContext& node, const std::vector<ElementType>& types) {
  if (!overload.inputs.admits(node.input_count(), [&](size_t i) { return node.has_input(i); }) ||
      !overload.outputs.admits(node.output_count(), [&](size_t i) { return node.has_output(i); })) {
    return false;
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] == ElementType::Unknown) continue;
    const ElementType wanted = from_ort(overload.inputs.at(i)->type);
    if (wanted != ElementType::Unknown && wanted != types[i]) return false;
  }
  return true;
}

}  // namespace

const Parameters::Entry* Parameters::at(size_t position) const {
  if (position < entries.size()) return &entries[position];
  return !entries.empty() && entries.back().presence == INPUT_OUTPUT_VARIADIC ? &entries.back() : nullptr;
}

bool Parameters::admits(size_t count, const std::function<bool(size_t)>& is_present) const {
  for (size_t i = 0; i < std::max(count, entries.size() + least_variadic); ++i) {
    const Entry* entry = at(i);
    const bool is_required = entry != nullptr && (entry->presence == INPUT_OUTPUT_VARIADIC
                                                      ? i < count || i + 1 < entries.size() + least_variadic
                                                      : entry->presence == INPUT_OUTPUT_REQUIRED);
    if (is_present(i) ? entry == nullptr : is_required) return false;
  }
  return true;
}

std::string Parameters::to_string() const {
  std::vector<std::string> words;
  for (const auto& [type, presence] : entries) {
    words.push_back(fmt::format("{}{}{}", presence == INPUT_OUTPUT_OPTIONAL ? "optional " : "",
                                type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED ? "any" : name_of(from_ort(type)),
                                presence == INPUT_OUTPUT_VARIADIC ? "..." : ""));
  }
  return fmt::format("({})", fmt::join(words, ", "));
}

CustomOperator::CustomOperator(std::string domain, const OrtCustomOp& op)
    : op(&op), domain(std::move(domain)), name(op.GetName(&op)), aliases(read_aliases(op)) {
  const char* provider = op.GetExecutionProviderType != nullptr ? op.GetExecutionProviderType(&op) : nullptr;
  is_for_cpu = provider == nullptr || provider == std::string_view("CPUExecutionProvider");
  const bool has_optionals = op.version >= 8;
  const bool has_variadics = op.version >= 14;
  inputs =
      read_parameters(op, op.GetInputTypeCount, op.GetInputType, has_optionals ? op.GetInputCharacteristic : nullptr,
                      has_variadics ? op.GetVariadicInputMinArity : nullptr);
  outputs =
      read_parameters(op, op.GetOutputTypeCount, op.GetOutputType, has_optionals ? op.GetOutputCharacteristic : nullptr,
                      has_variadics ? op.GetVariadicOutputMinArity : nullptr);
  const bool has_variadic_output = outputs.at(outputs.entries.size()) != nullptr;
  if (has_variadics && has_variadic_output && op.GetVariadicOutputHomogeneity != nullptr)
    has_mixed_outputs = op.GetVariadicOutputHomogeneity(&op) == 0;
  if (op.version >= 17 && op.GetStartVersion != nullptr) opsets.first = op.GetStartVersion(&op);
  if (op.version >= 17 && op.GetEndVersion != nullptr) opsets.last = op.GetEndVersion(&op);
}

std::vector<const CustomOperator*> suitable(const Overloads& overloads, const NodeContext& node,
                                            const std::vector<ElementType>& types) {
  std::vector<const CustomOperator*> found;
  for (const CustomOperator& overload : overloads) {
    if (suits(overload, node, types)) found.push_back(&overload);
  }
  if (!found.empty()) return found;
  std::vector<std::string_view> given;
  for (size_t i = 0; i < types.size(); ++i) given.push_back(node.has_input(i) ? name_of(types[i]) : "_");
  Error error(node.node().place(),
              fmt::format("the library has no form of the operator for ({}) and {} output{}", fmt::join(given, ", "),
                          node.output_count(), node.output_count() == 1 ? "" : "s"));
  for (const CustomOperator& overload : overloads)
    error = error.with_note(fmt::format("it has {} -> {}", overload.inputs.to_string(), overload.outputs.to_string()));
  throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

}  // namespace onnxray::ort
