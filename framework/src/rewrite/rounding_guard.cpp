#include "onnxray/rewrite/rounding_guard.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "onnxray/rewrite/matching.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::rewrites {
namespace {

/// Along which axes of its weights an operator sums.
enum class Summed { FirstAxis, LastAxis, AllButFirst, RowsOfMatrix };

struct LayerKind {
  std::string_view name;
  size_t weights;
  Summed summed;
};

constexpr auto layer_kinds = std::to_array<LayerKind>({
    {"Attention", 1, Summed::RowsOfMatrix},
    {"Conv", 1, Summed::AllButFirst},
    {"ConvInteger", 1, Summed::AllButFirst},
    {"ConvTranspose", 1, Summed::FirstAxis},
    {"DynamicQuantizeLSTM", 1, Summed::RowsOfMatrix},
    {"DynamicQuantizeMatMul", 1, Summed::RowsOfMatrix},
    {"FusedConv", 1, Summed::AllButFirst},
    {"FusedGemm", 1, Summed::RowsOfMatrix},
    {"FusedMatMul", 1, Summed::RowsOfMatrix},
    {"GRU", 1, Summed::LastAxis},
    {"Gemm", 1, Summed::RowsOfMatrix},
    {"IntegerConv", 1, Summed::AllButFirst},
    {"IntegerLinear", 1, Summed::RowsOfMatrix},
    {"LSTM", 1, Summed::LastAxis},
    {"Linear", 1, Summed::RowsOfMatrix},
    {"MatMul", 1, Summed::RowsOfMatrix},
    {"MatMulInteger", 1, Summed::RowsOfMatrix},
    {"MatMulIntegerToFloat", 1, Summed::RowsOfMatrix},
    {"MatMulNBits", 1, Summed::AllButFirst},
    {"QAttention", 1, Summed::RowsOfMatrix},
    {"QGemm", 3, Summed::RowsOfMatrix},
    {"QLinearConv", 3, Summed::AllButFirst},
    {"QLinearMatMul", 3, Summed::RowsOfMatrix},
    {"RNN", 1, Summed::LastAxis},
});

bool is_among(const Operator* definition, std::initializer_list<std::string_view> names) {
  return definition != nullptr && std::ranges::count(names, definition->name) != 0 &&
         (is_standard(*definition) || definition->domain == "onnxray.fused");
}

Dim summed_terms(const Node& node, const Shape& weights, Summed summed) {
  switch (summed) {
    case Summed::FirstAxis: return weights.front();
    case Summed::LastAxis: return weights.back();
    case Summed::AllButFirst: return product(Shape(weights.begin() + 1, weights.end()));
    case Summed::RowsOfMatrix: break;
  }
  const bool is_transposed =
      attribute_or<int64_t>(node, "transB", 0) != 0 || attribute_or<int64_t>(node, "transposed", 0) != 0;
  return weights[weights.size() - (is_transposed ? 1 : 2)];
}

/// The initializer that weights are made from, or null. Integers that are only cast are no quantized weights.
TensorPtr stored_weights(const Registry& registry, const Value* value) {
  bool is_cast = false;
  while (value != nullptr && value->producer() != nullptr &&
         is_among(registry.find_operator(*value->producer()), {"Cast", "DequantizeLinear", "Transpose"})) {
    if (value->producer()->op_type() != "Transpose") is_cast = value->producer()->op_type() == "Cast";
    value = value->producer()->input(0);
  }
  if (value == nullptr || !value->is_fixed_initializer()) return nullptr;
  return is_cast && !is_floating(value->initializer()->element_type()) ? nullptr : value->initializer();
}

/// Whether each node's results go into a layer, at any distance.
NodeMap<bool> find_feeders(const Model& model, const RoundingGuard& guard) {
  NodeMap<bool> feeds_layer(model);
  for (const Graph* graph : model.graphs()) {
    const auto nodes = graph->nodes();
    std::for_each(nodes.rbegin(), nodes.rend(), [&](const Node* node) {
      if (!feeds_layer[*node] && !guard.is_layer(*node)) return;
      for (const Value* input : node->inputs()) {
        if (input != nullptr && input->producer() != nullptr) feeds_layer[*input->producer()] = true;
      }
    });
  }
  return feeds_layer;
}

bool holds_only_whole_numbers(const Datum& datum) {
  if (datum.kind() != Datum::Kind::Tensor || !is_floating(datum.tensor().element_type())) return true;
  constexpr double largest_exact = 1 << 24;
  return std::ranges::all_of(datum.tensor().to_vector<double>(), [](double number) {
    return number == std::floor(number) && std::abs(number) <= largest_exact;
  });
}

}  // namespace

RoundingGuard::RoundingGuard(const Registry& registry, const Model& model, TypeOf type_of, Discontinuities guarded)
    : registry_(&registry), model_(&model), type_of_(std::move(type_of)), guarded_(guarded) {}

RoundingGuard::RoundingGuard(const RewriteContext& context, Discontinuities guarded)
    : RoundingGuard(
          context.registry(), context.model(),
          [&context](const Value& value) -> const Type& { return context[value].type; }, guarded) {}

bool RoundingGuard::allows(const Node& node) const {
  if (!reach_) reach_ = trace();
  return std::ranges::none_of(
      node.outputs(), [&](const Value* output) { return output != nullptr && reach_->reaches_discontinuity(*output); });
}

RoundingReach RoundingGuard::trace() const {
  if (guarded_ == Discontinuities::All) return {*registry_, *model_, type_of_};
  std::optional<NodeMap<bool>> feeds_layer;
  return {*registry_, *model_, type_of_, [&](const Node& node, size_t input) {
            if (input != 0) return false;
            if (!is_among(registry_->find_operator(node), {"QuantizeLinear", "DynamicQuantizeLinear"}))
              return is_layer(node);
            if (!feeds_layer) feeds_layer = find_feeders(*model_, *this);
            return (*feeds_layer)[node];
          }};
}

bool RoundingGuard::is_layer(const Node& node) const {
  constexpr int64_t fewest_terms = 16;
  const Operator* definition = registry_->find_operator(node);
  const auto kind =
      std::ranges::find_if(layer_kinds, [&](const LayerKind& own) { return is_among(definition, {own.name}); });
  const TensorPtr stored = kind == layer_kinds.end() ? nullptr : stored_weights(*registry_, node.input(kind->weights));
  if (!stored) return false;
  const std::optional<Shape>& shape = type_of_(*node.input(kind->weights)).shape;
  if (!shape || shape->size() < 2) return false;
  const Dim terms = summed_terms(node, *shape, kind->summed);
  return terms.is_integer() && terms.integer() >= fewest_terms && look_trained(*stored);
}

bool look_trained(const StoredTensor& weights) {
  constexpr int64_t most_samples = 1024;
  constexpr size_t fewest_codes = 8;
  constexpr double finest_exact_step = 0x1p-10;
  const ElementType type = weights.element_type();
  if (!is_floating(type) && !is_integer(type)) return false;
  Tensor sample(type, {std::min(weights.size(), most_samples)});
  try {
    std::ranges::copy(stored_bytes(weights).first(sample.bytes().size()), sample.mutable_bytes().begin());
  } catch (const Error&) {
    return false;  // their file is absent
  }
  const std::vector<double> numbers = sample.to_vector<double>();
  if (is_integer(type)) return std::set(numbers.begin(), numbers.end()).size() >= fewest_codes;
  const auto is_inexact = [](double number) { return std::fmod(number, finest_exact_step) != 0; };
  // Of weights that were trained in bfloat16, only the small ones are.
  return 8 * std::ranges::count_if(numbers, is_inexact) > std::ssize(numbers);
}

bool is_rounded_alike(const Operator& definition, std::span<const Datum> inputs, std::span<const Datum> outputs) {
  const auto is_float = [](const Datum& datum) {
    return datum.kind() == Datum::Kind::Tensor && is_floating(datum.tensor().element_type());
  };
  if (std::ranges::none_of(outputs, is_float)) return true;
  const bool may_be_inexact =
      is_among(&definition, {"CumProd", "CumSum", "Mean", "Pow", "ReduceMean", "ReduceProd", "ReduceSum", "Sum"});
  if (!may_be_inexact && !definition.passed_inputs.empty()) return true;
  return is_among(&definition, {"Ceil", "Constant", "ConstantOfShape", "Floor", "OneHot", "Reciprocal", "Relu", "Round",
                                "Sign", "Sqrt", "TopK", "Trilu"}) ||
         (std::ranges::all_of(inputs, holds_only_whole_numbers) &&
          std::ranges::all_of(outputs, holds_only_whole_numbers));
}

bool holds_in_full(ElementType type, double number) {
  const double smallest = type == ElementType::Double    ? std::numeric_limits<double>::min()
                          : type == ElementType::Float16 ? 0x1p-14
                                                         : std::numeric_limits<float>::min();
  return number == 0 || (std::abs(number) >= smallest && std::abs(number) <= largest_of(type));
}

bool terms_cancel(double a, double b) {
  constexpr double most_lost = 1024;
  return !(std::abs(a) <= most_lost * std::max(std::abs(a + b), 1.0));
}

}  // namespace onnxray::rewrites
