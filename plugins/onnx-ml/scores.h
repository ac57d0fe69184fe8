#pragma once

// What classifiers and regressors share: they take rows of features, and give a row of scores for each.

#include <span>

#include "onnxray/plugin.h"

namespace onnxray::ops::ml {

/// The rows and features of an input of rank 2; one of rank 1 is a single row.
template <class Size> struct Samples {
  explicit Samples(const std::vector<Size>& shape) : rows(shape.size() == 1 ? 1 : shape[0]), features(shape.back()) {}

  Size rows;
  Size features;
};

/// The samples in input 0. Fails for another rank; their sizes are unknown if the rank is.
Samples<Dim> samples_of(ShapeContext& node);
/// Sets a classifier's outputs: a label, and `width` scores, for each sample.
void set_classifier_outputs(ShapeContext& node, const Dim& rows, int64_t width);
/// The labels of the classes, as strings or integers.
Tensor class_labels(const NodeContext& node);

/// Numbered as in TreeEnsemble.
enum class PostTransform { None, Softmax, Logistic, SoftmaxZero, Probit };

/// The position in `words` of an attribute that is one of them or, as in TreeEnsemble, the position itself.
size_t named_or_numbered(const NodeContext& node, std::string_view attribute,
                         std::initializer_list<std::string_view> words, size_t fallback);
PostTransform post_transform(const NodeContext& node);

/// The position of the first of the largest scores.
int64_t best_of(std::span<const double> scores);
/// Scores for two classes from those of the second: the first gets the negative, or the rest of a `probability`.
std::vector<double> with_first_class(const NodeContext& node, const std::vector<double>& second, bool probability);

/// Applies `post_transform` to each row, and sets the output.
void set_scores(KernelContext& node, size_t output, std::vector<double> scores);
/// Sets output 0 to the labels of these classes.
void set_labels(KernelContext& node, const Sizes& classes);

}  // namespace onnxray::ops::ml
