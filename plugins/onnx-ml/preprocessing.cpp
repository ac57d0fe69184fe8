// Operators that select, join, scale and repair numeric features.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "families.h"
#include "lists.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/opkit/operands.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

void infer_floats_like_input(ShapeContext& node) {
  node.set_type(0, ElementType::Float);
  keep_shape(node);
}

void infer_feature_extractor(ShapeContext& node) {
  Shape shape = node.input(0).with_min_rank(1).shape();
  const Operand indices = node.input(1);
  const Dim count = indices.has_rank() ? indices.element_count() : Dim::unknown();
  const Sizes known = indices.known_integers().value_or(Sizes());
  if (!known.empty()) {
    node.require(gt(shape.back(), *std::max_element(known.begin(), known.end())),
                 "the input must have each feature that is extracted");
  }
  // A vector gives a single row, in ONNX's reference as in ONNX Runtime.
  if (shape.size() == 1) shape.insert(shape.begin(), 1);
  shape.back() = count;
  node.set_shape(0, shape);
}

void run_feature_extractor(KernelContext& node) {
  const Tensor& x = node.input(0);
  const int64_t features = x.shape().back();
  const Sizes indices = node.input(1).to_vector<int64_t>();
  for (const int64_t index : indices) {
    if (index < 0 || index >= features) node.fail(fmt::format("index {} is outside the {} features", index, features));
  }
  const Tensor output = node.output(0);
  const int64_t count = std::ssize(indices);
  Sizes offsets(output.size());
  for (int64_t at = 0; at < output.size(); ++at) offsets[at] = at / count * features + indices[at % count];
  gather_elements(x, offsets, output);
}

void run_binarizer(KernelContext& node) {
  const double threshold = node.attribute<float>("threshold");
  auto values = node.input(0).to_vector<double>();
  for (double& value : values) value = value > threshold ? 1 : 0;
  node.output(0).assign(values);
}

void infer_feature_vectorizer(ShapeContext& node) {
  const Sizes& widths = list<int64_t>(node, "inputdimensions");
  require_length(node, "inputdimensions", widths.size(), node.input_count());
  int64_t total = 0;
  for (const int64_t width : widths) {
    if (width < 0 || width > INT32_MAX) node.fail(fmt::format("inputdimensions has {}", width));
    total += width;
  }
  // ONNX Runtime takes the rows from the first input, and lets the others have fewer.
  const Operand first = node.input(0);
  const Dim rows = first.has_rank() ? Samples<Dim>(first.with_min_rank(1).shape()).rows : Dim::unknown();
  node.set_output(0, ElementType::Float, {rows, total});
}

void run_feature_vectorizer(KernelContext& node) {
  Tensor output = node.output(0);
  if (output.size() == 0) return;
  const Samples<int64_t> result(output.shape());
  const Sizes& widths = list<int64_t>(node, "inputdimensions");
  std::vector<double> joined(output.size());
  int64_t start = 0;
  for (size_t input = 0; input < widths.size(); ++input) {
    const Sizes& shape = node.input(input).shape();
    if (shape.empty() || Samples<int64_t>(shape).rows != result.rows)
      node.fail(fmt::format("input {} must have {} rows, as the first has", input, result.rows));
    // Rows of another length than is stated are cut, or padded with zeros.
    const auto values = node.input(input).to_vector<double>();
    const int64_t length = std::ssize(values) / result.rows;
    for (int64_t row = 0; row < result.rows; ++row) {
      std::copy_n(values.begin() + row * length, std::min(length, widths[input]),
                  joined.begin() + row * result.features + start);
    }
    start += widths[input];
  }
  output.assign(joined);
}

template <class Number> void impute(KernelContext& node, Number missing, const std::vector<Number>& replacements) {
  auto values = node.input(0).to_vector<Number>();
  const Sizes& shape = node.input(0).shape();
  const size_t period = !shape.empty() && shape.back() == std::ssize(replacements) ? replacements.size() : 1;
  for (size_t at = 0; at < values.size(); ++at) {
    if (values[at] == missing || (std::isnan(values[at]) && std::isnan(missing)))
      values[at] = replacements[at % period];
  }
  node.output(0).assign(values);
}

void run_imputer(KernelContext& node) {
  if (is_floating(node.input(0).element_type())) {
    impute<double>(node, node.attribute<float>("replaced_value_float"),
                   required_list(node, {"imputed_value_floats"}).to_vector<double>());
  } else {
    impute(node, node.attribute<int64_t>("replaced_value_int64"),
           required_list(node, {"imputed_value_int64s"}).to_vector<int64_t>());
  }
}

void infer_normalizer(ShapeContext& node) {
  infer_floats_like_input(node);
  samples_of(node);
}

void run_normalizer(KernelContext& node) {
  const size_t power = choice_of(node, "norm", {"MAX", "L1", "L2"});
  auto values = node.input(0).to_vector<double>();
  const int64_t features = node.input(0).shape().back();
  for (size_t first = 0; first < values.size(); first += features) {
    const auto row = std::span(values).subspan(first, features);
    double sum = 0;
    for (const double value : row) sum += power == 1 ? std::fabs(value) : value * value;
    const double norm = power == 0 ? row[best_of(row)] : power == 1 ? sum : std::sqrt(sum);
    for (double& value : row) value /= norm == 0 ? 1 : norm;
  }
  node.output(0).assign(values);
}

/// The specification counts features along the last axis, and ONNX Runtime along axis 1.
void infer_scaler(ShapeContext& node) {
  infer_floats_like_input(node);
  for (const std::string_view name : {"offset", "scale"}) {
    const int64_t count = std::ssize(list<float>(node, name));
    if (count < 2) continue;
    const Shape& shape = node.input(0).with_min_rank(1).shape();
    Condition fits = eq(shape.back(), count);
    if (shape.size() > 2) fits |= eq(shape[1], count);
    node.require(fits, "offset and scale must have one entry, or one for each feature");
  }
}

void run_scaler(KernelContext& node) {
  const auto& offsets = list<float>(node, "offset");
  const auto& scales = list<float>(node, "scale");
  auto values = node.input(0).to_vector<double>();
  for (size_t at = 0; at < values.size(); ++at) {
    if (!offsets.empty()) values[at] -= offsets[at % offsets.size()];
    if (!scales.empty()) values[at] *= scales[at % scales.size()];
  }
  node.output(0).assign(values);
}

}  // namespace

void register_preprocessing(Registry& registry) {
  define(registry, "ArrayFeatureExtractor")
      .inputs(2)
      .typed_like(0)
      .passes_on({0})
      .shape(infer_feature_extractor)
      .kernel(run_feature_extractor);
  define(registry, "FeatureVectorizer")
      .inputs(1, Operator::many)
      .attributes({"inputdimensions"})
      .shape(infer_feature_vectorizer)
      .kernel(run_feature_vectorizer);

  const auto in_place = [&](std::string_view name) { return define(registry, name).may_overwrite({0}); };
  in_place("Binarizer").typed_like(0).attribute("threshold", 0.0F).shape(keep_shape).kernel(run_binarizer);
  in_place("Imputer")
      .typed_like(0)
      .attribute("replaced_value_float", 0.0F)
      .attribute("replaced_value_int64", 0)
      .attributes({"imputed_value_floats", "imputed_value_int64s"})
      .shape(keep_shape)
      .kernel(run_imputer);
  in_place("Normalizer").attribute("norm", "MAX").shape(infer_normalizer).kernel(run_normalizer);
  in_place("Scaler").attributes({"offset", "scale"}).shape(infer_scaler).kernel(run_scaler);
}

}  // namespace onnxray::ops::ml
