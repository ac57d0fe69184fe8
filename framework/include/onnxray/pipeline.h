#pragma once

#include "onnxray/gate.h"
#include "onnxray/rewrite.h"
#include "onnxray/tools/extract.h"

namespace onnxray {

struct PrepareOptions {
  /// Rewrites to leave out.
  std::vector<std::string> skip = {};
  /// Rewrites that are to say why they left nodes alone, in the report's `misses`.
  std::vector<std::string> explain = {};
  /// Ignores the declared shapes of intermediate values, and writes none.
  bool discard_shapes = false;
};

/// What a prepared model is to be changed for, as the flags of `prepare` say it.
struct Retargeting {
  /// A name for each fixed axis that is to vary, as {"image:0", "batch"}.
  TextMap free_axes = {};
  bool float16 = false;
  std::optional<int64_t> opset = {};
  /// An installed profile, or the path of one. With an `opset` too, the model stays in that.
  std::optional<std::string> target = {};
  /// For those two: a node is decomposed even if its rounding reaches a discontinuity.
  bool ignore_discontinuities = false;
};

/// Which passes to run, and with what settings.
struct ONNXRAY_API Pipeline {
  /// Absent: the standard analyses, as far as they are installed.
  std::optional<std::vector<std::string>> passes = {};
  AnalysisSettings settings = {};
  /// For `Model::load`.
  ModelLimits limits = {};
  /// Whether to call `Graph::fix_initializers` on the model that was loaded.
  bool constant_weights = false;
  /// Rewrites that run whether `passes` lists them or not, as those do that a file defines under `rules`.
  std::vector<std::string> rules = {};
  /// A file's `require`. Ask it about what `analyze` gave.
  Gate gate = {};
  /// A file's `extract`.
  tools::Boundary boundary = {};

  /// Reads a YAML pipeline, and loads its plugins, operators and rules into `registry`.
  /// Throws Error with the line of a mistake.
  static Pipeline load(const std::string& path, Registry& registry);

  /// Adds the rewrites that do this to `rules`, in the order that they need, and sets their options.
  void retarget(const Retargeting& goal);

  /// Runs the analyses among the passes, and what they depend on. Warns of a standard one that is not installed.
  [[nodiscard]] Analyses analyze(const Registry& registry, const Model& model) const;
  /// The rules that the passes leave out, and then the rewrites among the passes.
  [[nodiscard]] std::vector<std::string> rewrites(const Registry& registry) const;
  /// Runs those, and the default ones if `passes` has no rewrite and is not an empty list. The analyses among the
  /// passes then annotate the model. Throws Error as `rewrite_model` does.
  RewriteReport prepare(const Registry& registry, Model& model, const PrepareOptions& options = {}) const;
  /// What the gate says of the model and the report that `prepare` gave.
  [[nodiscard]] std::vector<Gate::Failure> failures_of_prepared(const Registry& registry, const Model& model,
                                                                const RewriteReport& report) const;

  struct Extracted : tools::Extraction {
    std::vector<Gate::Failure> failures = {};
  };
  /// Cuts the model at the boundary, runs the passes that are listed on the part, and asks the gate about it.
  [[nodiscard]] Extracted extract(const Registry& registry, const Model& model) const;
};

}  // namespace onnxray
