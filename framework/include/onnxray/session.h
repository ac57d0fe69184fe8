#pragma once

#include "onnxray/files.h"
#include "onnxray/registry.h"
#include "onnxray/run_observer.h"

namespace onnxray {

/// How a session runs its model. A backend ignores what does not apply to it.
struct SessionOptions {
  /// `cpu` is the fastest set of CPU kernels that is installed, which may be `reference`.
  std::string backend = "cpu";
  /// The most threads that one run may use; 0 for as many as there are cores.
  int threads = 0;
  /// One of the backend's devices, by index, kind or a part of its name; empty for its default.
  std::string device = {};
  /// Nodes that the device cannot run are run on the host instead of being refused.
  bool fallback = false;
  /// The type in which float tensors may be stored between nodes.
  ElementType precision = ElementType::Float;
  /// Options that the backend declares.
  Options backend_options = {};
  /// For the analyses that the backend runs. An input that is not empty must keep to `dims`.
  AnalysisSettings analysis = {};
  /// Reads the weights from the model's files in place of a copy of its own. It loads sooner, and processes share the
  /// pages, but the files must not be overwritten or cut short while the session lives.
  bool map_files = false;
  /// These are run on the model first, with the options in `analysis`. `Pipeline::rewrites` gives a pipeline's.
  std::vector<std::string> rewrites = {};
  /// The values that runs give, in this order: outputs, or any others of the main graph. Empty for all outputs.
  /// Nodes that they do not need are left out. The inputs stay the same.
  std::vector<std::string> outputs = {};
};

/// The data for a run, by the names of graph inputs. An input that has a default, or is optional, may be left out.
using Inputs = std::map<std::string, Datum, std::less<>>;

/// The results of a run, in the order of the graph's outputs. They share no memory with the inputs or the session.
class ONNXRAY_API Outputs {
 public:
  explicit Outputs(std::vector<NamedDatum> items = {}) : items_(std::move(items)) {}

  /// These throw Error if there is no such output.
  [[nodiscard]] const Datum& operator[](size_t index) const;
  [[nodiscard]] const Datum& operator[](std::string_view name) const;

  [[nodiscard]] size_t size() const { return items_.size(); }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }

 private:
  std::vector<NamedDatum> items_;
};

/// The positions of an output that a Stream (stream.h) keeps, and of the input that it comes back as.
struct KeptValue {
  size_t input;
  size_t output;
};

/// A model that is ready to run, at any input sizes and from several threads at once.
///
///     const Session session = Session::from_path("model.onnx");
///     const Outputs outputs = session.run({{"X", Tensor::borrow<float>({1, 3}, features)}});
///     std::span<const float> scores = outputs["Y"].tensor().data<float>();
class ONNXRAY_API Session {
 public:
  /// Keeps a copy of `registry`. Throws Error, with all that `check` lists, if the backend cannot run the model.
  Session(const Registry& registry, Model model, SessionOptions options = {});
  /// These use the standard plugins.
  static Session from_path(const std::string& path, SessionOptions options = {});
  static Session from_bytes(std::string_view bytes, SessionOptions options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  struct Verdict {
    std::string backend;
    std::vector<Diagnostic> refusals;  ///< each node that cannot run, with the condition that it does not meet
    std::vector<Diagnostic> warnings;
  };
  /// Asks the backend about every node, without running anything.
  static Verdict check(const Registry& registry, const Model& model, SessionOptions options = {});

  /// Reads the inputs where they are, and does not change them.
  /// Throws Error, naming the input or node, if the data does not suit the model.
  [[nodiscard]] Outputs run(const Inputs& inputs, RunObserver* observer = nullptr) const;
  /// Throws Error unless the inputs have the declared names, types and shapes. `run` is laxer in one way: it lets a
  /// named dimension have two sizes, if the nodes can work with them.
  void check_inputs(const Inputs& inputs) const;

  [[nodiscard]] const Model& model() const;
  [[nodiscard]] const Registry& registry() const;
  /// The name of the backend that runs it.
  [[nodiscard]] const std::string& backend() const;
  [[nodiscard]] std::vector<Diagnostic> warnings() const;

 private:
  friend class Stream;
  [[nodiscard]] Outputs run_keeping(const Inputs& inputs, RunObserver* observer, std::span<const KeptValue> kept) const;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace onnxray
