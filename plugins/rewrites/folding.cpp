// Rewrites that replace a node with its result.

#include <algorithm>
#include <cmath>

#include "rewrites.h"

namespace onnxray::rewrites {
namespace {

/// Up to this many elements, a narrow constant is a parameter rather than a weight.
constexpr int64_t most_elements_of_parameter = 16;

int64_t stored_bytes(ElementType type, int64_t count) {
  return type == ElementType::String ? count * static_cast<int64_t>(sizeof(std::string)) : byte_size(type, count);
}

/// Each node could double such a string, or repeat it many times.
bool has_long_string(const TensorPtr& tensor) {
  const auto is_long = [](const std::string& text) { return text.size() > 1024; };
  return tensor && tensor->element_type() == ElementType::String &&
         std::ranges::any_of(tensor->load().data<std::string>(), is_long);
}

/// Whether the node would widen weights that were narrowed on purpose.
bool expands_weights(const Node& node, const std::vector<TensorPtr>& inputs, ElementType result) {
  if (node.op_type().find("Dequantize") != std::string::npos) return true;
  return std::ranges::any_of(inputs, [&](const TensorPtr& input) {
    if (!input || input->element_type() == ElementType::Bool || input->size() <= most_elements_of_parameter)
      return false;
    const int bits = bit_width(input->element_type());
    return bits != 0 && bits <= 16 && bit_width(result) > bits;
  });
}

/// Where the specification leaves the result open for these numbers, or ONNX Runtime is itself the definition.
bool is_left_to_the_runtime(const Node& node, std::span<const Datum> inputs, std::span<const Datum> outputs) {
  if (node.domain() == "ai.onnx.ml" || node.domain() == "com.microsoft") return true;
  const auto has_number = [&](const auto& test) {
    return std::ranges::any_of(inputs, [&](const Datum& input) {
      return input.kind() == Datum::Kind::Tensor && is_floating(input.tensor().element_type()) &&
             std::ranges::any_of(input.tensor().to_vector<double>(), test);
    });
  };
  if (node.op_type() == "Unique" || node.op_type().starts_with("Scatter"))
    return has_number([](double number) { return std::isnan(number); });
  if (!node.op_type().starts_with("Cast") || outputs[0].kind() != Datum::Kind::Tensor) return false;
  const ElementType to = outputs[0].tensor().element_type();
  if (to == ElementType::String) return is_floating(inputs[0].tensor().element_type());
  return is_integer(to) &&
         has_number([&](double number) { return !(number >= lowest_of(to) && number < largest_of(to) + 1); });
}

class ConstantFolder {
 public:
  explicit ConstantFolder(RewriteContext& context)
      : context_(context),
        max_bytes_(context.option<int64_t>("max_bytes")),
        rounding_(context, guarded_by_option(context)) {}

  bool fold(const Node& node) {
    if (is_op(context_, &node, "Constant") && node.outputs().size() == 1) {
      // The attribute's tensor is taken as it is, so that it stays in the file.
      if (const TensorPtr tensor = attribute_or(node, "value", TensorPtr())) {
        return replace_with_constants(context_, node, {tensor});
      }
    }
    const auto is_fixed = [](const Value* input) { return input == nullptr || input->is_fixed_initializer(); };
    if (node.outputs().empty() || !std::ranges::all_of(node.inputs(), is_fixed)) return false;
    const Operator* definition = context_.registry().find_operator(node);
    if (definition == nullptr || !definition->kernel || !definition->shape || !node.subgraphs().empty()) return false;
    try {
      if (!definition->is_deterministic(node)) return false;
      const std::optional<std::vector<TensorPtr>> results = compute(node, *definition);
      return results && replace_with_constants(context_, node, *results);
    } catch (const Error&) {
      return false;  // its data is absent, or it fails, which is for the run to report if it gets there
    }
  }

 private:
  /// A result may be as large as the constants that go away with the node.
  [[nodiscard]] int64_t budget_for(const Node& node) const {
    int64_t freed = 0;
    for (const Value* input : node.inputs()) {
      if (is_read_once(input))
        freed += stored_bytes(input->initializer()->element_type(), input->initializer()->size());
    }
    return std::max(max_bytes_, freed);
  }

  /// False if a result of this type must not be stored. A size that is not known yet passes.
  static bool is_acceptable(const Node& node, const std::vector<TensorPtr>& inputs, const Type& type, int64_t budget) {
    if (type.kind == Type::Kind::Unknown) return true;
    if (!type.is_tensor() || expands_weights(node, inputs, type.element_type)) return false;
    if (!type.shape || !std::ranges::all_of(*type.shape, &Dim::is_integer)) return true;
    const Dim count = product(*type.shape);
    return count.is_integer() && count.integer() / 8 <= budget &&
           stored_bytes(type.element_type, count.integer()) <= budget;
  }

  std::optional<std::vector<TensorPtr>> compute(const Node& node, const Operator& definition) {
    std::vector<TensorPtr> stored;
    for (const Value* input : node.inputs()) stored.push_back(input == nullptr ? nullptr : input->initializer());
    if (std::ranges::any_of(stored, has_long_string)) return std::nullopt;
    const int64_t budget = budget_for(node);
    const auto accepts = [&](const Type& type) { return is_acceptable(node, stored, type, budget); };
    for (const Value* output : node.outputs()) {
      if (output != nullptr && !accepts(context_[*output].type)) return std::nullopt;
    }
    std::vector<Datum> inputs;
    inputs.reserve(stored.size());
    for (const TensorPtr& tensor : stored) inputs.push_back(tensor ? Datum(tensor->load()) : Datum());
    if (rule_gives_up(node, definition, inputs)) return std::nullopt;
    if (!std::ranges::all_of(output_types(node, definition, inputs), accepts)) return std::nullopt;

    std::vector<TensorPtr> results(node.outputs().size());
    const std::vector<Datum> outputs = evaluate(node, definition, inputs);
    if (is_left_to_the_runtime(node, inputs, outputs)) return std::nullopt;
    if (!is_rounded_alike(definition, inputs, outputs) && !rounding_.allows(node)) return std::nullopt;
    for (size_t index = 0; index < results.size(); ++index) {
      if (node.output(index) == nullptr) continue;
      const Tensor& tensor = outputs.at(index).tensor();
      if (stored_bytes(tensor.element_type(), tensor.size()) > budget) return std::nullopt;
      results[index] = StoredTensor::of(tensor);
    }
    return results;
  }

  RewriteContext& context_;
  int64_t max_bytes_;
  RoundingGuard rounding_;
};

}  // namespace

void fold_constants(RewriteContext& context) {
  ConstantFolder folder(context);
  for_each_node(context, [&](const Node& node) { return folder.fold(node); });
}

// What follows from constants alone is left to fold_constants, which knows what must not be folded.
void fold_shapes(RewriteContext& context) {
  for_each_node(context, [&](const Node& node) {
    std::vector<TensorPtr> contents;
    for (const Value* output : node.outputs()) {
      const bool is_needed = output != nullptr && output->is_used();
      const Inferred* known = is_needed ? &context[*output] : nullptr;
      if (is_needed &&
          (!known->type.is_tensor() || !known->content || known->content->size() > Inferred::max_elements)) {
        return false;
      }
      contents.push_back(is_needed ? known->content : nullptr);
    }
    const Operator* definition = context.registry().find_operator(node);
    if (definition == nullptr || contents.empty() || !node.subgraphs().empty()) return false;
    const bool reads_shapes = !definition->shape_only_inputs.empty();
    const bool reads_unknown = std::ranges::any_of(
        node.inputs(), [&](const Value* input) { return input != nullptr && !context[*input].content; });
    const bool is_sizes = std::ranges::all_of(
        contents, [](const TensorPtr& content) { return !content || !is_floating(content->element_type()); });
    if (!reads_unknown && !(reads_shapes && is_sizes)) return false;
    return replace_with_constants(context, node, contents);
  });
}

}  // namespace onnxray::rewrites
