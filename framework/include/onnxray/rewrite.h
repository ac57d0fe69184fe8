#pragma once

#include "onnxray/analysis.h"
#include "onnxray/inference.h"

namespace onnxray {

class RewriteContext;
namespace detail {
class Rewriter;
}

/// All about a pass that changes the graph. RewriteBuilder explains the fields.
struct Rewrite {
  std::string name;
  std::string plugin;  ///< the one that registered it, or `host`
  std::string description;
  std::vector<OptionSpec> options;
  bool is_default = false;
  bool runs_last = false;
  std::function<void(RewriteContext&)> run;
};

/// Fills in the definition of a rewrite. `Registry::rewrite` returns one.
class ONNXRAY_API RewriteBuilder {
 public:
  /// One line for `onnxray plugins`.
  RewriteBuilder& description(std::string_view text);
  /// An option whose type is that of its default, as for an analysis.
  RewriteBuilder& option(std::string_view name, OptionValue fallback, std::string_view help);
  /// A string option that names a file or folder, or else is one of `names`. It is empty by default.
  RewriteBuilder& path(std::string_view name, std::string_view help, std::vector<std::string> names = {});
  /// It runs unless a pipeline lists its rewrites, after those that were registered before it.
  RewriteBuilder& by_default();
  /// It runs once, when the others have nothing left to do.
  RewriteBuilder& runs_last();
  RewriteBuilder& run(std::function<void(RewriteContext&)> function);

 private:
  friend Registry;
  explicit RewriteBuilder(Rewrite& definition) : definition_(&definition) {}

  Rewrite* definition_;
};

/// What a rewrite sees while it runs.
///
/// A rewrite keeps the model's results for every run that succeeded before. It also keeps the content of each value
/// that it leaves in the graph, and makes a new value for anything else. So what was proved stays true across edits.
class ONNXRAY_API RewriteContext {
 public:
  [[nodiscard]] const Registry& registry() const;
  [[nodiscard]] Model& model() const;

  /// What is proved about a value. Nothing is about a node's output that is newer than the last inference.
  /// The reference holds until the rewrite returns.
  [[nodiscard]] const Inferred& operator[](const Value& value) const;
  /// The last inference. Ask it only about values that are older than it.
  [[nodiscard]] const ShapeInference& shapes() const;
  /// Whether it is a fixed initializer, or reference kernels can compute it from such (flow/stages.h).
  [[nodiscard]] bool is_constant(const Value& value) const;
  /// Has shapes inferred again before the next rewrite, and not only before the next round.
  void refresh_shapes();

  /// Counts one change. Rewrites are run in rounds until none counts any.
  void count_change() { ++changes_; }
  [[nodiscard]] size_t changes() const { return changes_; }

  /// A declared option. T is the type of its default, one of OptionValue's.
  template <class T> [[nodiscard]] const T& option(std::string_view name) const {
    return std::get<T>(option_value(name));
  }
  /// A warning that was given before is dropped.
  void warn(Diagnostic warning);

  /// Whether someone has asked why this rewrite leaves nodes alone.
  [[nodiscard]] bool explains() const { return explains_; }
  /// If so, says why for a node, unless an attempt on it came closer. An empty reason is not reported.
  void explain(const Node& node, std::string reason, size_t closeness = 1);

 private:
  friend detail::Rewriter;
  RewriteContext(detail::Rewriter& rewriter, const Rewrite& definition);
  [[nodiscard]] const OptionValue& option_value(std::string_view name) const;

  detail::Rewriter* rewriter_;
  Options options_;
  size_t changes_ = 0;
  bool explains_ = false;
  struct Miss {
    const Node* node = nullptr;
    std::string reason;
    size_t closeness = 0;
  };
  std::map<size_t, Miss> misses_;  ///< by the node's id
};

/// What the rewrites did to a model.
struct RewriteReport {
  struct Line {
    std::string rewrite;
    size_t changes = 0;
    int64_t nodes_removed = 0;  ///< negative if it added some
    /// If it was asked to explain: why it left each candidate alone in the end, the nearest miss first.
    std::vector<Diagnostic> misses = {};
  };
  /// One for each rewrite, in their order.
  std::vector<Line> lines;
  /// The new model equals the old one for inputs that meet these.
  Assumptions assumptions;
  std::vector<Diagnostic> warnings;
};

/// The names of the rewrites that run by default, in their order.
ONNXRAY_API std::vector<std::string> default_rewrites(const Registry& registry);

/// Runs the named rewrites in rounds, erases annotations, and records the assumptions in the graph's metadata.
/// Rewrites rely on what `settings` state, under `Premises::Strict` unless the `shape` pass's options choose others.
/// Throws Error for an unknown name, a model that cannot run, or a rewrite that leaves a cycle, a value out of scope or
/// an operator outside the model's opsets; the model may then be partly rewritten.
ONNXRAY_API RewriteReport rewrite_model(const Registry& registry, Model& model, const std::vector<std::string>& names,
                                        const AnalysisSettings& settings = {},
                                        const std::vector<std::string>& explained = {});

}  // namespace onnxray
