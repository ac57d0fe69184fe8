#pragma once

#include "onnxray/facts.h"
#include "onnxray/inferred.h"
#include "onnxray/input_signature.h"

namespace onnxray {

class Registry;
struct AnalysisSettings;
struct Operator;
namespace inference {
class Inferrer;
}

/// How much work a model may cause.
struct InferenceLimits {
  /// How often a node may be inferred, on average. Each loop is inferred a few times, and a function once per call.
  /// Past this, and two million times in all, the model is refused.
  int64_t visits_per_node = 64;
  /// Once constant tensors of this many bytes have been computed, only short ones still are.
  int64_t folded_bytes = int64_t{32} << 20;
  /// A size whose expression has more names, numbers and operations gets a fresh name. The algebra holds up to 400.
  int64_t expression_size = 400;
  /// The work that proofs may take for one node, and for the whole model, which also gets 1/500 of the first
  /// for each node. What they do not reach stays unproved. A step is a term that is built or looked at.
  int64_t proof_steps_per_node = 200'000;
  int64_t proof_steps = 400'000;
};

struct InferenceOptions {
  /// For a node without a shape rule: throw, or warn and go on with what the model declares.
  enum class UnknownOperators { Error, Warn };
  /// For a declared shape that contradicts a proof: warn and replace it, throw, or believe the file.
  /// `Trust` also takes from the file what cannot be proved.
  enum class DeclaredShapes { Replace, Error, Trust };

  /// What may be taken for granted beyond what the user states.
  enum class Premises {
    /// For readers: input axes of one name have one size, an ordinary size passes through a float unchanged,
    /// and the shapes that the file declares behind an unknown operator are true.
    Usual,
    /// For a backend: the first two, which it checks before each run. Nothing is learnt from what a node demands of
    /// the data, as only running that node checks it. Where runtimes disagree on a size, it is the kernel's.
    Checkable,
    /// For all that changes what a runtime computes: only that a size of up to 2^28 fits 32 bits.
    Strict,
  };

  /// Ranges for input dimensions, and bounds for the fresh names of sizes that depend on data.
  DimRanges dims = {};
  UnknownOperators unknown_operators = UnknownOperators::Error;
  DeclaredShapes declared_shapes = DeclaredShapes::Replace;
  /// Types to use for graph inputs, by name, in place of the declared ones.
  std::map<std::string, Type, std::less<>> input_types = {};
  InferenceLimits limits = {};
  InputShapes shapes = {};
  InputValues values = {};
  Premises premises = Premises::Usual;
};

/// What `settings` state about the inputs, and their options for the `shape` analysis.
ONNXRAY_API InferenceOptions inference_options(const AnalysisSettings& settings);

/// A condition on input sizes that every successful run meets.
struct Requirement {
  Condition condition;
  const Node* node;    ///< the one that demands it
  std::string reason;  ///< as the node's rule put it
};

/// Where a size or a rank became unknown.
struct Loss {
  const Node* node;  ///< null for a graph input
  std::string reason;
  bool depends_on_data = false;
};

/// Symbolic inference of types, shapes and small contents. The registry and the model must outlive it.
///
///     ShapeInference shapes(registry, model);
///     shapes.infer_model();                     // or: shapes.seed(x, type); shapes.infer(node);
///     shapes.type(*model.graph().find("Y"));
class ONNXRAY_API ShapeInference {
 public:
  /// Starts with the main graph's inputs and initializers. Throws Error if `options` do not fit the inputs.
  ShapeInference(const Registry& registry, const Model& model, InferenceOptions options = {});
  ShapeInference(ShapeInference&& other) noexcept;
  ShapeInference& operator=(ShapeInference&& other) noexcept;
  ~ShapeInference();

  /// Infers every node. Throws Error if no run can succeed, or the options name an unknown dimension.
  void infer_model();
  /// Says by hand what a value of the main graph is.
  void seed(const Value& value, Type type);
  /// Infers one node of the main graph from what is known of its inputs.
  void infer(const Node& node);

  /// `value` may be in a subgraph or in the body of a call. Throws Error if it is another model's.
  [[nodiscard]] const Inferred& operator[](const Value& value) const;
  [[nodiscard]] const Type& type(const Value& value) const { return (*this)[value].type; }
  /// What holds whenever `graph` runs and the model succeeds.
  [[nodiscard]] const Facts& facts(const Graph& graph) const;

  /// False for a subgraph that no run which succeeds enters.
  [[nodiscard]] bool may_run(const Graph& graph) const;
  /// Under `Premises::Checkable`: whether the node demands something of the data, so that it must run even if its
  /// result is known or is its input.
  [[nodiscard]] bool checks_data(const Node& node) const;
  /// The same model under `Premises::Strict`. It is inferred on the first request, if that can change anything.
  [[nodiscard]] ShapeInference strict() const;

  [[nodiscard]] const InputSignature& inputs() const;
  /// The names of the input axes, in order of appearance, with the range of each.
  [[nodiscard]] const std::vector<std::pair<std::string, Interval>>& input_dims() const;
  /// What was stated, and the limits on sizes that the shapes rest on.
  [[nodiscard]] Assumptions assumptions() const;
  /// Simplified, and without those that others imply.
  [[nodiscard]] std::vector<Requirement> requirements() const;
  /// What every successful run that enters a subgraph meets besides, as its nodes demanded it.
  [[nodiscard]] std::span<const Requirement> requirements(const Graph& subgraph) const;
  [[nodiscard]] const std::vector<Diagnostic>& warnings() const;

  /// The type of `value` as a file may declare it. Runtimes fold numbers and share memory between like shapes, so a
  /// number, a rank or a like spelling stands only for what `strict` proves.
  [[nodiscard]] Type declaration(const Value& value) const;
  /// Writes the inputs, the declaration of each value for which `is_wanted` passes, and the assumptions.
  /// `model` is the one that was inferred.
  void declare(Model& model, const std::function<bool(const Value&)>& is_wanted) const;
  /// Where a symbol that inference made up comes from; null for others.
  [[nodiscard]] const Loss* origin(const Dim& symbol) const;
  /// Why the node's rule gave up, or is missing; null if it ran to its end.
  [[nodiscard]] const Loss* loss(const Node& node) const;

 private:
  explicit ShapeInference(std::shared_ptr<inference::Inferrer> inferrer) : inferrer_(std::move(inferrer)) {}

  std::shared_ptr<inference::Inferrer> inferrer_;
};

/// For executors: checks a node's signature and runs its shape rule on inputs that exist. Returns a type for each
/// output, in which a size that depends on data is no integer. Throws Error at the node if the inputs are refused.
/// Subgraphs are not entered, so the outputs of a node that has some are unknown.
ONNXRAY_API std::vector<Type> output_types(const Node& node, const Operator& definition, std::span<const Datum> inputs);

/// How a kernel's outputs break the types of `output_types`, if they do: by a kind, a size, or the bound on a size.
ONNXRAY_API std::optional<std::string> contradiction(const Node& node, std::span<const Type> types,
                                                     std::span<const Datum> outputs);

/// The reason, if the shape rule gives up even on these inputs, as it does where the kernel would take very long, or
/// says that runtimes disagree on the result. Such a node must not be computed ahead of the run.
/// Throws Error as `output_types` does.
ONNXRAY_API std::optional<std::string> rule_gives_up(const Node& node, const Operator& definition,
                                                     std::span<const Datum> inputs);

/// Runs the shape rule and the reference kernel of a node without subgraphs. An omitted input or output is None.
ONNXRAY_API std::vector<Datum> evaluate(const Node& node, const Operator& definition, std::span<const Datum> inputs);

}  // namespace onnxray
