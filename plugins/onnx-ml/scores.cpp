#include "scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lists.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"

namespace onnxray::ops::ml {
namespace {

/// The normal distribution's quantile, by Winitzki's approximation of the inverse error function. ONNX's reference
/// and ONNX Runtime both define PROBIT by it.
double probit(double probability) {
  constexpr double a = 0.147;
  const double x = 2 * probability - 1;
  const double logarithm = std::log(1 - x * x);
  const double middle = 2 / (std::numbers::pi * a) + logarithm / 2;
  return std::copysign(std::sqrt(2 * (std::sqrt(middle * middle - logarithm / a) - middle)), x);
}

void softmax_row(std::span<double> row, bool keep_zeros) {
  const double largest = row[best_of(row)];
  double total = 0;
  for (double& score : row) total += score = keep_zeros && std::fabs(score) <= 1e-7 ? 0 : std::exp(score - largest);
  for (double& score : row) score = total == 0 ? 1 / static_cast<double>(row.size()) : score / total;
}

}  // namespace

Samples<Dim> samples_of(ShapeContext& node) {
  if (!node.input(0).has_rank()) {
    const Dim rows = node.unknown_size("the rank of the input is unknown");
    return Samples<Dim>({rows, node.unknown_size("the rank of the input is unknown")});
  }
  const Shape& shape = node.input(0).shape();
  if (shape.empty() || shape.size() > 2)
    node.fail(fmt::format("the input has rank {}; it must have 1 or 2 axes", shape.size()));
  return Samples<Dim>(shape);
}

void set_classifier_outputs(ShapeContext& node, const Dim& rows, int64_t width) {
  node.set_output(0, class_labels(node).element_type(), {rows});
  node.set_output(1, ElementType::Float, {rows, width});
}

Tensor class_labels(const NodeContext& node) {
  return required_list(node, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"});
}

size_t named_or_numbered(const NodeContext& node, std::string_view attribute,
                         std::initializer_list<std::string_view> words, size_t fallback) {
  const Attribute* given = node.node().find_attribute(attribute);
  if (given == nullptr) return fallback;
  const int64_t* number = std::get_if<int64_t>(&given->value);
  if (number == nullptr) return choice_of(node, attribute, words);
  if (*number < 0 || *number >= std::ssize(words))
    node.fail(fmt::format("{} is {}; it must be from 0 to {}", attribute, *number, words.size() - 1));
  return *number;
}

PostTransform post_transform(const NodeContext& node) {
  return static_cast<PostTransform>(
      named_or_numbered(node, "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}, 0));
}

int64_t best_of(std::span<const double> scores) {
  return std::max_element(scores.begin(), scores.end()) - scores.begin();
}

std::vector<double> with_first_class(const NodeContext& node, const std::vector<double>& second, bool probability) {
  const PostTransform transform = post_transform(node);
  const double sum = probability && (transform == PostTransform::None || transform == PostTransform::Probit) ? 1 : 0;
  std::vector<double> both;
  for (const double score : second) both.insert(both.end(), {sum - score, score});
  return both;
}

void set_scores(KernelContext& node, size_t output, std::vector<double> scores) {
  if (!node.has_output(output)) return;
  const PostTransform transform = post_transform(node);
  Tensor target = node.output(output);
  const int64_t width = target.shape()[1];
  if (transform == PostTransform::Logistic) std::transform(scores.begin(), scores.end(), scores.begin(), sigmoid);
  if (transform == PostTransform::Probit) std::transform(scores.begin(), scores.end(), scores.begin(), probit);
  if (transform == PostTransform::Softmax || transform == PostTransform::SoftmaxZero) {
    for (size_t first = 0; first < scores.size(); first += width) {
      softmax_row(std::span(scores).subspan(first, width), transform == PostTransform::SoftmaxZero);
    }
  }
  target.assign(scores);
}

void set_labels(KernelContext& node, const Sizes& classes) {
  if (node.has_output(0)) gather_elements(class_labels(node), classes, node.output(0));
}

}  // namespace onnxray::ops::ml
