#pragma once

#include <set>
#include <unordered_map>

#include "onnxray/flow/stages.h"
#include "onnxray/rewrite.h"
#include "rewrite/graph_check.h"

namespace onnxray::detail {

/// Throws Error if there is none.
const Rewrite& rewrite_named(const Registry& registry, const std::string& name);

/// Runs rewrites on one model, and keeps what is known about it while they do.
class Rewriter {
 public:
  Rewriter(const Registry& registry, Model& model, const AnalysisSettings& settings);

  RewriteReport run(const std::vector<const Rewrite*>& rewrites);

  const ShapeInference& shapes();
  const Inferred& known(const Value& value);
  bool is_constant(const Value& value);
  void warn(Diagnostic warning);
  /// `rewrites::waits_for_others`
  static bool waits(RewriteContext& context);
  /// The context's inference; null if the model has changed since.
  static const ShapeInference* current_shapes(const RewriteContext& context);

  const Registry& registry;
  Model& model;
  const AnalysisSettings& settings;
  std::vector<std::string> explained;
  bool wants_fresh_shapes = false;

 private:
  /// Returns whether it changed anything.
  bool apply(const Rewrite& rewrite, RewriteReport::Line& line);

  const Rewrite* running_ = nullptr;
  const Rewrite* has_turn_ = nullptr;
  std::set<const Rewrite*> waiting_;
  InferenceOptions options_;
  RewriteReport report_;
  std::optional<ShapeInference> shapes_;
  GraphCheck check_;
  std::optional<Stages> stages_;
  size_t staged_values_ = 0;
  bool has_inferred_ = false;
  bool has_edits_since_inference_ = false;
  size_t inferred_values_ = 0;
  std::unordered_map<const Value*, Inferred> new_initializers_;
};

}  // namespace onnxray::detail
