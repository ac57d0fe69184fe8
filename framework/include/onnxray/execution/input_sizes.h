#pragma once

#include <set>

#include "onnxray/results/shapes.h"

namespace onnxray::execution {

/// Ties the extents of a run's inputs to the symbols of the shape analysis.
class ONNXRAY_API InputSizes {
 public:
  /// The graph and the shapes must outlive it.
  InputSizes(const Graph& graph, const Shapes& shapes);

  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  /// Whether the input sizes decide `dim`.
  [[nodiscard]] bool decide(const Dim& dim) const;
  /// The size of each symbol; nothing if the inputs lie outside what the analysis assumed, so that its results do not
  /// hold. Throws Error, naming the node and the inputs, if they break a requirement of the model.
  [[nodiscard]] std::optional<Bindings> bind(std::span<const Datum> inputs) const;
  /// Throws that Error for the first of these that the sizes break.
  void check(std::span<const Requirement> requirements, const Bindings& sizes) const;

 private:
  struct Source {
    std::string name;
    size_t input;
    size_t axis;
    Interval assumed;
  };

  [[nodiscard]] Error broken(const Requirement& requirement, const Bindings& sizes) const;

  const Graph* graph_;
  const Shapes* shapes_;
  std::vector<Source> sources_;
  std::set<std::string> always_given_;  ///< the names on inputs that are not optional
  std::vector<Condition> limits_;
  std::vector<Requirement> requirements_;
};

}  // namespace onnxray::execution
