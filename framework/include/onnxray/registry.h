#pragma once

#include "onnxray/analysis.h"
#include "onnxray/operator.h"

namespace onnxray {

class BackendBuilder;
template <class T> class DataflowBuilder;
class PatternBuilder;
class RewriteBuilder;
struct Backend;
struct PluginDescriptor;
struct Rewrite;
struct SourceKernel;

/// A plugin that a registry has loaded.
struct PluginInfo {
  std::string name;
  std::string path;  ///< of its library or YAML file; empty if it is linked into the host
};

/// The operators, passes and backends that a host knows. There is no global one.
/// Fill it first; reading it is then safe from several threads.
class ONNXRAY_API Registry {
 public:
  static constexpr size_t default_aliased_bytes = size_t{1} << 20U;

  /// An empty registry.
  Registry();
  /// One with the plugins that are installed beside the library.
  static Registry standard();
  Registry(Registry&& other) noexcept;
  Registry& operator=(Registry&& other) noexcept;
  ~Registry();
  /// An independent registry with the same definitions.
  [[nodiscard]] Registry clone() const;

  /// Loads a plugin library, which stays loaded. Throws Error, and registers nothing, if that fails.
  void load_plugin(const std::string& path);
  /// The same for what is linked into the host: `onnxray_plugin` (plugin.h) stands for all of those.
  void add_plugin(const PluginDescriptor& plugin);
  /// Teaches `load_plugin` another kind of file. A file that is no onnxray plugin is offered to each loader in turn, by
  /// its absolute path, until one returns true. What that one registers is a plugin with the file's name.
  void add_loader(std::function<bool(Registry&, const std::string& path)> loader);
  /// Loads an operator that is defined in YAML. The file's aliases may stand for `aliased_bytes` at most.
  void load_operator_file(const std::string& path, size_t aliased_bytes = default_aliased_bytes);

  /// Defines an operator; the default domain is "". Throws Error, naming both plugins, if it is defined already.
  OperatorBuilder op(std::string_view domain, std::string_view name, OpsetRange opsets = {});
  /// Defines an operator that may be defined already. For these opsets, the new definition holds.
  OperatorBuilder replace_op(std::string_view domain, std::string_view name, OpsetRange opsets = {});
  /// The definitions of an operator that the current plugin has made, for all opsets, so that it can add to them.
  std::vector<OperatorBuilder> own_definitions(std::string_view domain, std::string_view name);
  /// Gives anyone's operator a value for a trait, whether `op` has defined it yet or not. A later value wins. A
  /// definition that `replace_op` makes afterwards does not get it.
  template <class Trait>
  void attach(std::string_view domain, std::string_view name, typename Trait::Value value, OpsetRange opsets = {}) {
    attach_trait(domain, name, TraitEntry::of<Trait>(std::move(value), opsets));
  }
  void attach_trait(std::string_view domain, std::string_view name, TraitEntry trait);
  /// States the newest version of a domain that the current plugin's definitions hold for.
  void set_newest_opset(std::string_view domain, int version);
  /// Defines an analysis. Throws Error, naming both plugins, if it is defined already.
  AnalysisBuilder analysis(std::string_view name);
  /// Defines a dataflow analysis (flow/dataflow.h) with a state of type T for each value.
  template <class T> DataflowBuilder<T> forward(std::string_view name);
  template <class T> DataflowBuilder<T> backward(std::string_view name);
  /// Defines a rewrite that replaces what a formula matches by another (pattern.h).
  PatternBuilder pattern(std::string_view name, std::string_view match, std::string_view replacement = {});
  /// Defines a rewrite (rewrite.h). Throws Error, naming both plugins, if a pass has that name already.
  RewriteBuilder rewrite(std::string_view name);
  /// Defines a backend (backend.h). Throws Error, naming both plugins, if it is defined already.
  BackendBuilder backend(std::string_view name);
  /// Adds a kernel (source_kernel.h) for a backend, which need not be loaded.
  void add_kernel(SourceKernel kernel);

  /// The backend of that name. An installed one is loaded on the first request; where no `cpu` is installed,
  /// `reference` stands for it. Throws Error if there is none.
  const Backend& load_backend(std::string_view name);
  /// Those that are defined or installed, sorted.
  [[nodiscard]] std::vector<std::string> backend_names() const;
  /// The last that was added for this backend and operator, or null.
  [[nodiscard]] const SourceKernel* find_kernel(std::string_view backend, std::string_view domain,
                                                std::string_view name, int opset) const;

  /// Null if there is none.
  [[nodiscard]] const Operator* find_operator(std::string_view domain, std::string_view name, int opset) const;
  /// The definition that holds for `node`. Null if there is none, or if the node calls a local function or is excluded.
  [[nodiscard]] const Operator* find_operator(const Node& node) const;
  /// The value that the node's operator has for a trait, or null.
  template <class Trait> [[nodiscard]] const typename Trait::Value* find_trait(const Node& node) const {
    const Operator* definition = find_operator(node);
    return definition != nullptr ? definition->template trait<Trait>(node.opset()) : nullptr;
  }
  /// The reason, if the node's operator is defined but `excludes` it, or is defined for older opsets only.
  [[nodiscard]] std::optional<std::string> exclusion(const Node& node) const;
  [[nodiscard]] std::optional<int> newest_opset(std::string_view domain) const;
  [[nodiscard]] bool has_shape_rule(std::string_view domain, std::string_view name) const;
  /// Sorted by domain, name and opset.
  [[nodiscard]] std::vector<const Operator*> operators() const;
  /// Each `Operator::key()` once, sorted.
  [[nodiscard]] std::vector<std::string> operator_keys() const;

  /// Null if there is none.
  [[nodiscard]] const Analysis* find_analysis(std::string_view name) const;
  /// Sorted by name.
  [[nodiscard]] std::vector<const Analysis*> analyses() const;
  /// Null if there is none.
  [[nodiscard]] const Rewrite* find_rewrite(std::string_view name) const;
  /// In the order in which they were defined.
  [[nodiscard]] std::vector<const Rewrite*> rewrites() const;
  /// In the order in which they were loaded.
  [[nodiscard]] const std::vector<PluginInfo>& plugins() const;
  /// Why a standard plugin could not be loaded. The others work without it.
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `lib/onnxray` of the tree that holds the framework library. Standard plugins are in its folder `plugins`.
ONNXRAY_API std::string library_folder();

/// The framework's version, as `0.2.0`.
ONNXRAY_API std::string_view version();

}  // namespace onnxray
