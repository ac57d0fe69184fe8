#pragma once

#include "onnxray/rewrite/editing.h"
#include "onnxray/rewrite/rounding_guard.h"

namespace onnxray::rewrites {

/// A model that is changed in several sweeps, with what is proved about it and where its new nodes come from.
class ONNXRAY_API Draft {
 public:
  /// `model` is that of the context, or a clone. Rules may round otherwise, but not before a `guarded` discontinuity.
  Draft(const RewriteContext& context, Model& model, std::optional<Discontinuities> guarded);
  /// One like `other`, of a clone of its model.
  Draft(const Draft& other, Model& clone);

  /// That of ai.onnx; 0 if the model imports none.
  [[nodiscard]] int opset() const;

  /// Infers the model anew if it has changed. All of its nodes must be of one opset.
  void begin_sweep();
  void note_change() { is_stale_ = true; }
  /// As of the start of the sweep. Nothing is known of a newer value, unless it is an initializer.
  [[nodiscard]] Inferred known(const Value& value) const;
  [[nodiscard]] const ShapeInference& shapes() const { return *shapes_; }
  [[nodiscard]] std::optional<Discontinuities> guarded() const { return guarded_; }
  /// Whether the last bits of the node's results may change.
  [[nodiscard]] bool may_round(const Node& node) const;

  /// The node that this one is a part of, or else itself.
  [[nodiscard]] const Node& origin(const Node& node) const;
  void note_part(const Node& part, const Node& whole) { origins_[&part] = &origin(whole); }

  const Registry& registry;
  Model& model;
  /// They state of the inputs what those of the running rewrites do, and take nothing else for granted.
  const AnalysisSettings settings;

 private:
  std::optional<Discontinuities> guarded_;
  bool is_stale_ = true;
  std::shared_ptr<ShapeInference> shapes_;
  std::optional<RoundingGuard> guard_;
  size_t inferred_values_ = 0;
  std::map<const Node*, const Node*> origins_;
};

}  // namespace onnxray::rewrites
