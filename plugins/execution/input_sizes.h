#pragma once

#include "onnxray/results/shapes.h"

namespace onnxray::execution {

/// Ties the extents of a run's inputs to the symbols of the shape analysis.
class InputSizes {
 public:
  /// The graph and the shapes must outlive it.
  InputSizes(const Graph& graph, const Shapes& shapes);

  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  /// Whether the input sizes decide `dim`.
  [[nodiscard]] bool decide(const Dim& dim) const;
  /// The size of each symbol; nothing if the inputs lie outside what the analysis assumed, so that its results do not
  /// hold. Throws Error, naming the node and the inputs, if they break a requirement of the model.
  [[nodiscard]] std::optional<Bindings> bind(std::span<const Datum> inputs) const;

 private:
  struct Source {
    size_t input;
    size_t axis;
    Interval assumed;
  };

  [[nodiscard]] Error broken(const Requirement& requirement, const Bindings& sizes) const;

  const Graph* graph_;
  const Shapes* shapes_;
  std::map<std::string, Source, std::less<>> sources_;
  std::vector<Condition> assumptions_;
  std::vector<Requirement> requirements_;
};

/// Throws Error if the inputs break what rewrites assumed of the model. An empty tensor breaks nothing.
void check_prepared_sizes(const Model& model, std::span<const Datum> inputs);

/// Reads what `Condition::to_string` writes. Throws Error for anything else.
Condition parse_condition(std::string_view text);

}  // namespace onnxray::execution
