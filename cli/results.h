#pragma once

#include "onnxray/json.h"
#include "onnxray/session.h"

namespace onnxray::cli {

/// Throws Error if `write_outputs` or `write_shown`, with so many values, would replace the model or its weights.
void refuse_outputs_over_model(const Model& model, const std::string& model_path, const std::string& folder,
                               const std::string& format, size_t outputs, size_t shown);

/// Creates the folder, and writes `output_N.FORMAT` for each output. `format` is `pb`, `npy` or `json`.
void write_outputs(const Outputs& outputs, const Graph& graph, const std::string& folder, const std::string& format);
/// The same as `shown_N.FORMAT`.
void write_shown(const Outputs& values, const std::string& folder, const std::string& format);

/// A line for each output, with its first elements.
void print_outputs(const Outputs& outputs);
/// The same, and a line with the range of its numbers.
void print_shown(const Outputs& values);
Json outputs_json(const Outputs& outputs);

struct RankedClass {
  size_t index;
  std::string label;
  double score;
};

/// For each row of the first output that has floats, the `count` classes with the highest scores.
/// With `probabilities`, the scores go through a softmax, unless they are probabilities already.
std::vector<std::vector<RankedClass>> rank_classes(const Outputs& outputs, const std::vector<std::string>& labels,
                                                   size_t count, bool probabilities);

}  // namespace onnxray::cli
