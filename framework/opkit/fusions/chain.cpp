#include "chain.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "onnxray/buffer_length.h"
#include "onnxray/execution/origin.h"
#include "onnxray/stored_bytes.h"

namespace onnxray::fusion {

using namespace rewrites;

namespace {

/// Whether float holds each filter times its scale in full. A weight that is subnormal as it is has nothing to lose.
bool can_be_scaled(const StoredTensor& weights, const std::vector<double>& scales) {
  const std::span<const std::byte> bytes = stored_bytes(weights);
  std::vector<float> filter(weights.size() / scales.size());
  for (size_t index = 0; index < scales.size(); ++index) {
    std::memcpy(filter.data(), &bytes[index * filter.size() * sizeof(float)], filter.size() * sizeof(float));
    float smallest = std::numeric_limits<float>::max();
    float largest = 0;
    for (const float weight : filter) {
      if (std::isnormal(weight)) smallest = std::min(smallest, std::abs(weight));
      largest = std::max(largest, std::abs(weight));
    }
    if (smallest <= largest && !(holds_in_full(ElementType::Float, smallest * scales[index]) &&
                                 holds_in_full(ElementType::Float, largest * scales[index]))) {
      return false;
    }
  }
  evict_stored_bytes(weights, bytes);
  return true;
}

}  // namespace

bool is_ranked_float(const RewriteContext& context, const Value* value) {
  return rewrites::element_type_of(context, value) == ElementType::Float && shape_of(context, value) != nullptr;
}

bool holds_bytes(const RewriteContext& context, const Value* value) {
  const ElementType type = rewrites::element_type_of(context, value);
  return type == ElementType::Int8 || type == ElementType::UInt8;
}

std::optional<Sizes> weight_sizes(const RewriteContext& context, const Value* value) {
  const Shape* shape = shape_of(context, value);
  if (shape == nullptr || !context.is_constant(*value)) return std::nullopt;
  Sizes sizes;
  for (const Dim& size : *shape) {
    if (!size.is_integer() || size.integer() < 1) return std::nullopt;
    sizes.push_back(size.integer());
  }
  return sizes;
}

OpName fused_operator(Model& model, std::string_view op_type) {
  if (!model.opsets().contains(domain)) model.set_opset(domain, 1);
  return {domain, op_type};
}

OpName transpose_operator(const RewriteContext& context) {
  return can_write(context, "Transpose") ? "Transpose" : fused_operator(context.model(), "Transpose");
}

std::optional<ops::FusedActivation> activation_of(const RewriteContext& context, const Node& node) {
  const auto* known = ops::FusedActivation::named(node.op_type());
  if (known == nullptr || !known->fuses) return std::nullopt;
  if (!is_op(context, &node, node.op_type()) && !is_op(context, &node, {"com.microsoft", known->name}))
    return std::nullopt;
  try {
    return ops::FusedActivation::applied_by({node, *context.registry().find_operator(node)}, [&](size_t input) {
      return constant_scalar(context, node.input(input), node.input(0));
    });
  } catch (const Error&) {
    return std::nullopt;  // a faulty attribute is for the run to report, if it gets there
  }
}

void inherit_origin(Node& node, const Node& other) {
  node.metadata().set(execution::origin_key, std::to_string(execution::origin_of(other)));
}

Chain::Chain(const RewriteContext& context, const RoundingGuard& rounding, const Node& start, size_t axis,
             int64_t channels)
    : context_(&context),
      rounding_(&rounding),
      first_(&start),
      last_(&start),
      axis_(axis),
      scale_(buffer_length(channels), 1),
      shift_(buffer_length(channels), 0) {}

const Node* Chain::next(const OpName& op) const {
  const Node* reader = only_reader(*context_, last_->output(0), op);
  // Before opset 7, arithmetic broadcast along an axis of its own.
  return reader != nullptr && reader->find_attribute("broadcast") == nullptr ? reader : nullptr;
}

std::optional<std::vector<double>> Chain::per_channel(const Value* value) const {
  return along_axis(*context_, value, shape_of(*context_, first_->output(0))->size(), axis_, std::ssize(scale_));
}

bool Chain::add_bias(const Value* bias) {
  if (bias == nullptr) return true;
  const auto terms = constant_reals(*context_, bias);
  if (!terms || terms->size() != shift_.size()) return false;
  std::ranges::transform(shift_, *terms, shift_.begin(), std::plus());
  return true;
}

bool Chain::add_batch_normalization(const Node& node) {
  const auto norm = axis_ == 1 ? batch_norm_of(*context_, node, scale_.size()) : std::nullopt;
  return norm && rounding_->allows(node) && fold(norm->scale, norm->shift);
}

bool Chain::fold(const std::vector<double>& factors, const std::vector<double>& terms) {
  std::vector<double> scale = scale_;
  std::vector<double> shift = shift_;
  for (size_t c = 0; c < scale.size(); ++c) {
    scale[c] *= factors[c];
    shift[c] = shift[c] * factors[c] + terms[c];
    if (!holds_in_full(ElementType::Float, scale[c]) || !std::isfinite(static_cast<float>(shift[c]))) return false;
  }
  if (weights_ != nullptr) {
    const TensorPtr stored = stored_constant(*context_, weights_);
    if (!stored || !can_be_scaled(*stored, scale)) return false;
  }
  scale_ = std::move(scale);
  shift_ = std::move(shift);
  return true;
}

bool Chain::take_shift() {
  const Node* sum = next("Add");
  const auto terms = sum == nullptr ? std::nullopt : per_channel(other_input(*sum, last_->output(0)));
  if (!terms) return false;
  const bool is_first = std::ranges::count(shift_, 0) == std::ssize(shift_);
  const auto keeps_bits = [](double shift, double term) { return !terms_cancel(shift, term); };
  if (!is_first && (!rounding_->allows(*sum) || !std::ranges::equal(shift_, *terms, keeps_bits))) return false;
  std::ranges::transform(shift_, *terms, shift_.begin(), std::plus());
  take(*sum);
  return true;
}

bool Chain::take_scale() {
  if (const Node* norm = next("BatchNormalization"); norm != nullptr && add_batch_normalization(*norm)) {
    take(*norm);
    return true;
  }
  const Node* product = next("Mul");
  const auto factors = product == nullptr ? std::nullopt : per_channel(other_input(*product, last_->output(0)));
  if (!factors || !rounding_->allows(*product) || !fold(*factors, std::vector<double>(factors->size()))) return false;
  take(*product);
  return true;
}

void Chain::take_shifts() {
  while (take_shift()) continue;
}

void Chain::take_scales_and_shifts() {
  while (take_shift() || take_scale()) continue;
}

void Chain::take_residual() {
  const Node* sum = next("Add") != nullptr ? next("Add") : next("Sum");
  if (sum == nullptr || sum->inputs().size() != 2) return;
  const Value* other = other_input(*sum, last_->output(0));
  if (!same_shape(*context_, *sum, other, last_->output(0))) return;
  residual_ = other;
  take(*sum);
}

void Chain::take_activation() {
  const Value* result = last_->output(0);
  const Node* reader = is_read_once(result) ? result->uses()[0].node : nullptr;
  if (reader == nullptr || &reader->graph() != &result->graph() || reader->input(0) != result) return;
  const bool is_biased = next({"com.microsoft", "BiasGelu"}) != nullptr && rounding_->allows(*reader) &&
                         residual_ == nullptr && per_channel(reader->input(1)) && add_bias(reader->input(1));
  activation_ = is_biased ? ops::FusedActivation{ops::FusedActivation::Kind::Gelu} : activation_of(*context_, *reader);
  if (activation_ && !activation_->is_exact() && !rounding_->allows(*reader)) activation_.reset();
  if (activation_) take(*reader);
}

const Value* Chain::vector_of(const std::vector<double>& elements, std::string_view role) const {
  return &add_constant(context_->model(), *last_, role,
                       tensor_of_reals(ElementType::Float, {std::ssize(elements)}, elements));
}

const Value* Chain::scale(bool needed) const {
  return needed || std::ranges::count(scale_, 1) != std::ssize(scale_) ? vector_of(scale_, "scale") : nullptr;
}

const Value* Chain::shift(bool needed) const {
  return needed || std::ranges::count(shift_, 0) != std::ssize(shift_) ? vector_of(shift_, "shift") : nullptr;
}

bool Chain::finish(std::string_view op_type, const std::vector<ValueRef>& inputs,
                   std::vector<Attribute> attributes) const {
  if (activation_) {
    attributes.push_back({"activation", std::string(activation_->definition().name)});
    attributes.push_back({"activation_params", std::vector{activation_->alpha, activation_->beta}});
  }
  Model& model = context_->model();
  model.edit(*last_).set_name(std::string(first_->name()));
  inherit_origin(model.edit(*last_), *first_);
  become(model, *last_, fused_operator(model, op_type), inputs, std::move(attributes));
  return true;
}

}  // namespace onnxray::fusion
