// Support vector machines. Without support vectors, the coefficients are those of a linear model.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "families.h"
#include "lists.h"
#include "onnxray/buffer_length.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/choice.h"
#include "scores.h"

namespace onnxray::ops::ml {
namespace {

enum class SvmKernel { Linear, Polynomial, Radial, Sigmoid };

/// The kernel function of each sample and each of `count` vectors; if `linear`, plain products with the coefficients.
std::vector<double> similarities(const KernelContext& node, int64_t count, bool linear) {
  const auto kind = linear
                        ? SvmKernel::Linear
                        : static_cast<SvmKernel>(choice_of(node, "kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}));
  auto parameters = list<float>(node, "kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  const Samples<int64_t> samples(node.input(0).shape());
  const auto x = node.input(0).to_vector<double>();
  const auto& vectors = list<float>(node, linear ? "coefficients" : "support_vectors");
  std::vector<double> result(buffer_length(element_count(Sizes{samples.rows, count})));
  for (int64_t at = 0; at < std::ssize(result); ++at) {
    double sum = 0;
    for (int64_t feature = 0; feature < samples.features; ++feature) {
      const double a = x[at / count * samples.features + feature];
      const double b = vectors[at % count * samples.features + feature];
      sum += kind == SvmKernel::Radial ? (a - b) * (a - b) : a * b;
    }
    switch (kind) {
      case SvmKernel::Linear: result[at] = sum; break;
      case SvmKernel::Polynomial: result[at] = std::pow(gamma * sum + parameters[1], parameters[2]); break;
      case SvmKernel::Radial: result[at] = std::exp(-gamma * sum); break;
      case SvmKernel::Sigmoid: result[at] = std::tanh(gamma * sum + parameters[1]); break;
    }
  }
  return result;
}

void require_entries(const NodeContext& node, std::string_view name, int64_t least) {
  const int64_t length = std::ssize(list<float>(node, name));
  if (length < least) require_length(node, name, length, least);
}

/// Checks the input against `count` vectors, as `similarities` reads them, and gives the number of samples.
Dim require_vectors(ShapeContext& node, int64_t count, bool linear) {
  const std::string_view name = linear ? "coefficients" : "support_vectors";
  require_entries(node, name, count);
  require_entries(node, "rho", 1);
  const Samples<Dim> samples = samples_of(node);
  node.require_equal(samples.features, std::ssize(list<float>(node, name)) / count,
                     "the features of the input and of the model");
  return samples.rows;
}

void infer_svm_regressor(ShapeContext& node) {
  const int64_t supports = node.attribute<int64_t>("n_supports");
  require_entries(node, "coefficients", supports);
  node.set_output(0, ElementType::Float, {require_vectors(node, std::max<int64_t>(supports, 1), supports <= 0), 1});
}

void run_svm_regressor(KernelContext& node) {
  const int64_t supports = node.attribute<int64_t>("n_supports");
  const int64_t count = std::max<int64_t>(supports, 1);
  const auto terms = similarities(node, count, supports <= 0);
  const auto& coefficients = list<float>(node, "coefficients");
  std::vector<double> scores(terms.size() / count, list<float>(node, "rho")[0]);
  for (size_t at = 0; at < terms.size(); ++at)
    scores[at / count] += terms[at] * (supports > 0 ? coefficients[at % count] : 1);
  if (node.flag("one_class")) {
    for (double& score : scores) score = score > 0 ? 1 : -1;
  }
  set_scores(node, 0, std::move(scores));
}

/// The layout of a classifier that has one decision function for each pair of classes.
struct ClassPairs {
  explicit ClassPairs(const NodeContext& node)
      : classes(class_labels(node).size()),
        pairs(classes * (classes - 1) / 2),
        calibrated(!list<float>(node, "prob_a").empty()) {
    for (const int64_t count : list<int64_t>(node, "vectors_per_class")) {
      if (count < 0 || count > INT32_MAX - vectors()) node.fail(fmt::format("vectors_per_class has {}", count));
      starts.push_back(vectors() + count);
    }
  }

  [[nodiscard]] int64_t vectors() const { return starts.back(); }

  int64_t classes;
  int64_t pairs;
  bool calibrated;
  Sizes starts = {0};  ///< of each class's support vectors, and the end of the last
};

void infer_svm_classifier(ShapeContext& node) {
  const ClassPairs model(node);
  if (model.vectors() == 0)
    return set_classifier_outputs(node, require_vectors(node, model.classes, true), model.classes);
  if (model.classes < 2) node.fail("there must be at least two classes");
  require_length(node, "vectors_per_class", model.starts.size() - 1, model.classes);
  require_entries(node, "coefficients", (model.classes - 1) * model.vectors());
  require_entries(node, "rho", model.pairs);
  for (const std::string_view name : {"prob_a", "prob_b"})
    require_entries(node, name, model.calibrated ? model.pairs : 0);
  set_classifier_outputs(node, require_vectors(node, model.vectors(), false),
                         model.calibrated ? model.classes : std::max<int64_t>(model.pairs, 2));
}

/// Each class's probability from `wins[i * classes + j]`, the chance that i beats j, by Wu, Lin and Weng's second
/// method. It stops where LIBSVM does, which trained the model.
std::vector<double> couple_probabilities(const std::vector<double>& wins, int64_t classes) {
  std::vector<double> q(wins.size());
  for (int64_t i = 0; i < classes; ++i) {
    for (int64_t j = 0; j < classes; ++j) {
      if (i == j) continue;
      q[i * classes + i] += wins[j * classes + i] * wins[j * classes + i];
      q[i * classes + j] = -wins[j * classes + i] * wins[i * classes + j];
    }
  }
  std::vector<double> p(classes, 1 / static_cast<double>(classes));
  const auto slope = [&](int64_t i) { return std::inner_product(p.begin(), p.end(), q.begin() + i * classes, 0.0); };
  const auto mean_slope = [&] {
    double mean = 0;
    for (int64_t i = 0; i < classes; ++i) mean += p[i] * slope(i);
    return mean;
  };
  for (int round = 0; round < 100; ++round) {
    const double mean = mean_slope();
    double error = 0;
    for (int64_t i = 0; i < classes; ++i) error = std::max(error, std::fabs(slope(i) - mean));
    if (error < 0.005 / static_cast<double>(classes)) break;
    for (int64_t i = 0; i < classes; ++i) {
      const double step = (mean_slope() - slope(i)) / q[i * classes + i];
      p[i] += step;
      for (double& share : p) share /= 1 + step;
    }
  }
  return p;
}

/// Appends one sample's scores, and returns the class with the most votes.
int64_t vote_by_pairs(const KernelContext& node, const ClassPairs& model, const double* similarity,
                      std::vector<double>& scores) {
  const auto& coefficients = list<float>(node, "coefficients");
  const auto side = [&](int64_t own, int64_t row) {
    return std::inner_product(similarity + model.starts[own], similarity + model.starts[own + 1],
                              coefficients.begin() + row * model.vectors() + model.starts[own], 0.0);
  };
  std::vector<double> votes(model.classes);
  std::vector<double> wins(buffer_length(model.classes * model.classes));
  size_t pair = 0;
  for (int64_t i = 0; i < model.classes; ++i) {
    for (int64_t j = i + 1; j < model.classes; ++j, ++pair) {
      const double decision = side(i, j - 1) + side(j, i) + list<float>(node, "rho")[pair];
      ++votes[decision > 0 ? i : j];
      if (!model.calibrated) {
        scores.push_back(decision);
        continue;
      }
      const double chance = sigmoid(-decision * list<float>(node, "prob_a")[pair] - list<float>(node, "prob_b")[pair]);
      wins[i * model.classes + j] = clip(chance, 1e-7, 1 - 1e-7);
      wins[j * model.classes + i] = 1 - wins[i * model.classes + j];
    }
  }
  if (model.calibrated) {
    for (const double probability : couple_probabilities(wins, model.classes)) scores.push_back(probability);
  }
  return best_of(votes);
}

void run_svm_classifier(KernelContext& node) {
  const ClassPairs model(node);
  const bool linear = model.vectors() == 0;
  const int64_t count = linear ? model.classes : model.vectors();
  const auto terms = similarities(node, count, linear);
  std::vector<double> scores;
  Sizes classes;
  for (size_t first = 0; first < terms.size(); first += count) {
    const auto row = std::span(terms).subspan(first, count);
    classes.push_back(linear ? best_of(row) : vote_by_pairs(node, model, row.data(), scores));
  }
  if (linear) {
    for (const double term : terms) scores.push_back(term + list<float>(node, "rho")[0]);
  } else if (model.pairs == 1 && !model.calibrated) {
    scores = with_first_class(node, scores, false);
  }
  set_labels(node, classes);
  set_scores(node, 1, std::move(scores));
}

}  // namespace

void register_support_vectors(Registry& registry) {
  const auto machine = [&](std::string_view name) {
    return define(registry, name)
        .attribute("kernel_type", "LINEAR")
        .attribute("post_transform", "NONE")
        .attributes({"coefficients", "kernel_params", "rho", "support_vectors"});
  };
  machine("SVMRegressor")
      .attribute("n_supports", 0)
      .attribute("one_class", 0)
      .shape(infer_svm_regressor)
      .kernel(run_svm_regressor);
  machine("SVMClassifier")
      .outputs(2)
      .attributes({"classlabels_ints", "classlabels_strings", "prob_a", "prob_b", "vectors_per_class"})
      .shape(infer_svm_classifier)
      .kernel(run_svm_classifier);
}

}  // namespace onnxray::ops::ml
