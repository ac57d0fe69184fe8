#pragma once

#include <functional>
#include <initializer_list>

#include "onnxray/assumptions.h"
#include "onnxray/options.h"

namespace onnxray {

class AnalysisContext;
class Json;
class Registry;

/// What an analysis found. A result type has `static constexpr std::string_view name`, that of its analysis.
///
/// Hosts do not link to plugins, so the type that readers see is defined wholly in a header. The plugin may return
/// a subclass that overrides the hooks. Each hook does nothing by default, and is called only if its output is wanted.
class ONNXRAY_API AnalysisResult {
 public:
  virtual ~AnalysisResult();

  /// Writes the findings into the model that was analyzed. Earlier annotations have been erased.
  virtual void annotate(Model& model) const;
  /// A few words for the node's line in the printed graph, or nothing.
  [[nodiscard]] virtual std::string describe(const Node& node) const;
  /// A few lines about the whole model. The printer puts the analysis's name before them.
  [[nodiscard]] virtual std::vector<std::string> summary() const;

  /// These add members to the objects of `analyze --json`: the top one, a node's, and a value's.
  virtual void model_json(Json& object) const;
  virtual void node_json(const Node& node, Json& object) const;
  virtual void value_json(const Value& value, Json& object) const;
};

using AnalysisFunction = std::function<std::unique_ptr<AnalysisResult>(AnalysisContext&)>;

/// All about an analysis. AnalysisBuilder explains the fields.
struct Analysis {
  std::string name;
  std::string plugin;  ///< the one that registered it, or `host`
  std::string description;
  std::vector<std::string> needs;
  std::vector<std::string> uses;
  std::vector<std::string> annotation_keys;
  std::vector<OptionSpec> options;
  AnalysisFunction run;
};

/// Fills in the definition of an analysis. `Registry::analysis` returns one.
class ONNXRAY_API AnalysisBuilder {
 public:
  /// One line for `onnxray plugins`.
  AnalysisBuilder& description(std::string_view text);
  /// It cannot run without this analysis, which it may `get`.
  AnalysisBuilder& needs(std::string_view analysis);
  /// It does better with this analysis, which it may `find`.
  AnalysisBuilder& uses(std::string_view analysis);
  /// The metadata keys that its result writes, so that stale entries can be erased.
  AnalysisBuilder& annotation_keys(std::initializer_list<std::string_view> keys);
  /// An option whose type is that of its default: `false`, `int64_t{8}`, `0.5`, `"text"` or `TextMap{}`.
  AnalysisBuilder& option(std::string_view name, OptionValue fallback, std::string_view help);
  /// A string option that is one of `choices`; the first is the default.
  AnalysisBuilder& choice(std::string_view name, std::vector<std::string> choices, std::string_view help);
  /// A string option that names a file or folder, and is empty by default.
  AnalysisBuilder& path(std::string_view name, std::string_view help);
  AnalysisBuilder& run(AnalysisFunction function);

 private:
  friend Registry;
  explicit AnalysisBuilder(Analysis& definition) : definition_(&definition) {}

  Analysis* definition_;
};

/// What a host says about one run of the analyses.
struct AnalysisSettings {
  DimRanges dims = {};
  /// Types to use for graph inputs, by name, in place of the declared ones.
  std::map<std::string, Type, std::less<>> input_types = {};
  /// By the name of the pass: `settings.options["inplace"]["overwrite_inputs"] = true`.
  std::map<std::string, Options, std::less<>> options = {};
  /// Sizes for the axes of inputs, by position: `settings.shapes["x"] = {1, 3, 48, 192}`.
  InputShapes shapes = {};
  /// Fixed contents of small inputs. Each is converted to its input's type and shape.
  InputValues values = {};
};

/// The analyses of one model, each computed on the first request and then kept.
/// The registry and the model must outlive it, and the graph must not change. Requests are not thread-safe.
///
///     Analyses analyses(registry, model);
///     const Type& type = analyses.get<Shapes>().type(value);
///     analyses.annotate(model);
class ONNXRAY_API Analyses {
 public:
  /// A result with the name of its analysis.
  struct Named {
    std::string name;
    const AnalysisResult* result;
  };

  /// Throws Error if `settings` have options for a pass that nothing knows.
  Analyses(const Registry& registry, const Model& model, AnalysisSettings settings = {});
  Analyses(Analyses&& other) noexcept;
  Analyses& operator=(Analyses&& other) noexcept;
  ~Analyses();

  [[nodiscard]] const Registry& registry() const;
  [[nodiscard]] const Model& model() const;
  [[nodiscard]] const AnalysisSettings& settings() const;

  /// Throws Error if the analysis, or one that it needs, is not installed or refuses the model.
  const AnalysisResult& get(std::string_view name);
  template <class Result> const Result& get(std::string_view name = Result::name) {
    return static_cast<const Result&>(get(name));
  }
  /// As `get`, but null if the analysis, or one that it needs, is not installed.
  const AnalysisResult* find(std::string_view name);
  template <class Result> const Result* find() { return static_cast<const Result*>(find(Result::name)); }

  /// What has been computed so far, each result after those that it asked for.
  [[nodiscard]] const std::vector<Named>& results() const;
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;
  void warn(Diagnostic warning);

  /// Replaces the annotations of `model`, which is the one that was analyzed, with those of `results()`.
  void annotate(Model& model) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Erases all metadata under the keys of onnx-light and of the registered analyses, as after a change to the graph.
ONNXRAY_API void erase_annotations(const Registry& registry, Model& model);

/// What an analysis sees while it runs. A result must not keep it.
class ONNXRAY_API AnalysisContext {
 public:
  [[nodiscard]] const Registry& registry() const { return analyses_->registry(); }
  [[nodiscard]] const Model& model() const { return analyses_->model(); }
  [[nodiscard]] const AnalysisSettings& settings() const { return analyses_->settings(); }

  /// The result of another analysis, as from Analyses. It lives as long as this one's.
  template <class Result> const Result& get(std::string_view name = Result::name) {
    return analyses_->get<Result>(name);
  }
  template <class Result> const Result* find() { return analyses_->find<Result>(); }

  /// A declared option. T is the type of its default, one of OptionValue's.
  template <class T> [[nodiscard]] const T& option(std::string_view name) const {
    return std::get<T>(option_value(name));
  }

  void warn(Diagnostic warning) { analyses_->warn(std::move(warning)); }
  void warn(const Node& node, std::string message) { warn({node.place(), std::move(message)}); }

 private:
  friend Analyses;
  AnalysisContext(Analyses& analyses, const Analysis& definition);
  [[nodiscard]] const OptionValue& option_value(std::string_view name) const;

  Analyses* analyses_;
  Options options_;
};

}  // namespace onnxray
