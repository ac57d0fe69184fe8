#pragma once

// For the author of a backend. It compiles whole parts of a model (`takes` and `compile` here), runs it node by node
// (execution/engine.h), or owns all that lies between a run's inputs and its outputs (`load`).
// One named NAME is installed as lib/onnxray/backends/libonnxray_backend_NAME.so.

#include <mutex>

#include "onnxray/session.h"

namespace onnxray {

class Shapes;
namespace execution {
class Engine;
class Program;
}  // namespace execution

/// A model as a backend has made it ready.
class ONNXRAY_API Executable {
 public:
  virtual ~Executable();

  /// `inputs` has a datum for each graph input, which fits its declared type; None asks for its default, if it has one.
  /// Returns a datum for each graph output, in memory that nothing else uses. Called from several threads at once.
  [[nodiscard]] virtual std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const = 0;
  /// The same for a Stream. The `kept` outputs only come back as inputs, so they may stay in the backend's own memory.
  /// Nothing may change their elements afterwards.
  [[nodiscard]] virtual std::vector<Datum> run_keeping(std::span<const Datum> inputs, RunObserver* observer,
                                                       std::span<const KeptValue> /*kept*/) const {
    return run(inputs, observer);
  }
};

/// What a backend is given to load. It outlives the Executable, and so does all that it refers to.
class ONNXRAY_API BackendContext {
 public:
  BackendContext(const Registry& registry, const Model& model, SessionOptions options, bool only_checks);

  /// The host's definitions, with those of the backend's own plugin, such as fused operators.
  [[nodiscard]] const Registry& registry() const { return *registry_; }
  /// Clone it to rewrite it.
  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] const SessionOptions& options() const { return options_; }
  /// A declared option. T is the type of its default, one of OptionValue's.
  template <class T> [[nodiscard]] const T& option(std::string_view name) const {
    return std::get<T>(option_value(name));
  }
  /// Only refusals and warnings are wanted, so weights need not be read nor kernels built.
  [[nodiscard]] bool only_checks() const { return only_checks_; }

  /// Says, while loading, that a node cannot run and which condition it does not meet.
  void refuse(Diagnostic refusal) { refusals_.push_back(std::move(refusal)); }
  [[nodiscard]] const std::vector<Diagnostic>& refusals() const { return refusals_; }
  /// Safe to call at any time, from any thread. Repeats are dropped.
  void warn(Diagnostic warning);
  [[nodiscard]] std::vector<Diagnostic> warnings() const;

 private:
  [[nodiscard]] const OptionValue& option_value(std::string_view name) const;

  const Registry* registry_;
  const Model* model_;
  SessionOptions options_;
  bool only_checks_;
  std::vector<Diagnostic> refusals_;
  mutable std::mutex warnings_lock_;
  std::vector<Diagnostic> warnings_;
};

/// The error with which a backend refuses a model. It has every refusal.
ONNXRAY_API Error refusal_error(std::string_view backend, const std::vector<Diagnostic>& refusals);

/// Something that a backend can run on.
struct Device {
  std::string name;
  std::string kind;  ///< `cpu`, `gpu`, ...
  bool is_default = false;
  /// For a person to read: the driver, memory and limits.
  std::vector<std::pair<std::string, std::string>> properties = {};
};

/// A backend's estimate of the memory that a session takes for one run, beside the inputs.
struct Footprint {
  int64_t weight_bytes = 0;   ///< as the backend keeps them
  int64_t tensor_bytes = 0;   ///< all that nodes compute, after the backend's fusions
  int64_t scratch_bytes = 0;  ///< what kernels need while they run, and the backend's own tables
  /// False if it leaves out some tensors, as their sizes have no bound.
  bool is_complete = true;
};

/// What the backend that `options` name expects to need at the largest sizes that `options.analysis` allows. Absent if
/// it makes no estimates. Throws Error if it cannot make one for this model.
ONNXRAY_API std::optional<Footprint> estimate_footprint(const Registry& registry, const Model& model,
                                                        SessionOptions options = {});

/// Runs a part of a model: it gets a datum for each of its inputs and gives one for each output, in host memory. The
/// inputs fit the declared types and last only for the call. Is called from several threads at once.
using PartKernel = std::function<std::vector<Datum>(std::span<const Datum>)>;

/// All about a backend. BackendBuilder explains the fields.
struct Backend {
  using Loader = std::function<std::unique_ptr<Executable>(BackendContext&)>;
  using Support = std::function<std::optional<std::string>(const Operator&)>;
  using EngineMaker =
      std::function<std::unique_ptr<execution::Engine>(const execution::Program&, const BackendContext&)>;

  std::string name;
  std::string plugin;  ///< the one that registered it, or `host`
  std::string description;
  std::vector<OptionSpec> options;
  Loader load;
  std::function<bool(const Node&, const Shapes&)> takes;
  std::function<PartKernel(const Model&, const BackendContext&)> compile;
  Support supports;
  std::function<std::vector<Device>()> devices;
  std::function<Footprint(const BackendContext&)> footprint;
  EngineMaker lent_steps;
};

/// Fills in the definition of a backend. `Registry::backend` returns one.
class ONNXRAY_API BackendBuilder {
 public:
  BackendBuilder& description(std::string_view text);
  /// An option whose type is that of its default: `false`, `int64_t{8}`, `0.5`, `"text"` or `TextMap{}`.
  BackendBuilder& option(std::string_view name, OptionValue fallback, std::string_view help);
  /// Which nodes the backend runs, in any graph; `cpu` runs the others. It is asked about the nodes that compute data
  /// and have no subgraphs.
  BackendBuilder& takes(std::function<bool(const Node&, const Shapes&)> test);
  /// Makes a connected set of those nodes ready. They come as a model, which outlives the kernel: its constants are
  /// initializers, and each value declares its type and shape. `check` compiles nothing.
  BackendBuilder& compile(std::function<PartKernel(const Model&, const BackendContext&)> compiler);
  BackendBuilder& compile(const std::function<PartKernel(const Model&)>& compiler) {
    return compile([compiler](const Model& part, const BackendContext& /*context*/) { return compiler(part); });
  }
  /// In place of those two: makes a whole model ready, after refusing each node that cannot run.
  /// May return null if it refused any or only checks.
  BackendBuilder& load(Backend::Loader loader);
  /// For the table of operators: nothing if the backend has no kernel for one, otherwise its conditions, if any.
  BackendBuilder& supports(Backend::Support describe);
  /// Lists what `SessionOptions::device` can choose. It may throw an Error that says what to install.
  BackendBuilder& devices(std::function<std::vector<Device>()> list);
  /// For the memory plan: estimates what a session needs, without loading the model.
  BackendBuilder& footprint(std::function<Footprint(const BackendContext&)> estimate);
  /// For the backend named `cpu`: its engine (execution/engine.h), whose steps run the nodes that a device refuses.
  BackendBuilder& lends_steps(Backend::EngineMaker engine);

 private:
  friend Registry;
  explicit BackendBuilder(Backend& definition) : definition_(&definition) {}

  Backend* definition_;
};

}  // namespace onnxray
