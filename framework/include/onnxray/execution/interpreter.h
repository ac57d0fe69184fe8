#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "onnxray/flow/liveness.h"
#include "onnxray/flow/stages.h"
#include "onnxray/kernel_context.h"
#include "onnxray/registry.h"
#include "onnxray/results/shapes.h"
#include "onnxray/run_observer.h"

namespace onnxray::execution {

/// An Error that is not the data's fault: a kernel gave another output than its operator's shape rule said.
class ONNXRAY_API Disagreement : public Error {
 public:
  using Error::Error;
};

/// The values that are alive in one run of a graph.
using Frame = std::unordered_map<const Value*, Datum>;

/// Stands between the interpreter and each graph and node of a run, at any depth, to check or replace what they do.
class ONNXRAY_API Supervisor {
 public:
  /// Does what the interpreter would, and gives the outputs.
  using Proceed = std::function<std::vector<Datum>()>;

  virtual ~Supervisor() = default;
  virtual std::vector<Datum> run_graph(const Graph& graph, std::span<const Datum> inputs, const Proceed& proceed) = 0;
  virtual std::vector<Datum> run_node(const Node& node, std::span<const Datum> operands, const Proceed& proceed) = 0;
};

/// How one node is computed.
struct NodeHooks {
  /// Told about the nodes inside its subgraphs or function.
  RunObserver* observer = nullptr;
  /// The input sizes of the run, if they are known.
  const Bindings* sizes = nullptr;
  /// Offers the memory for an output of this type, or None. The kernel may still give other memory.
  std::function<Datum(const Value&, const Type&)> place = {};
  /// Runs its subgraphs in place of the interpreter, which then needs no captures among the operands.
  std::function<std::vector<Datum>(const Graph&, std::vector<Datum>)> run_subgraph = {};
  /// Is given the graphs that run, and their nodes.
  Supervisor* supervisor = nullptr;
  /// A view gets its input's memory, and its kernel is not called.
  bool shares_views = true;
};

/// Runs nodes, subgraphs and local functions on the host: each by its shape rule and its reference kernel.
/// It rests on no analysis, so it takes any sizes. Safe to use from several threads.
class ONNXRAY_API Interpreter {
 public:
  /// All must outlive it, and the model must not change. `shapes` serve only to tell a kernel with subgraphs what its
  /// outputs would be, as a loop that never runs cannot find out.
  Interpreter(const Registry& registry, const Model& model, const Shapes* shapes = nullptr);
  ~Interpreter();

  /// Null for a call or an unknown operator.
  [[nodiscard]] const Operator* definition(const Node& node) const { return nodes_[node].definition; }
  /// What the node reads: its inputs, null where omitted, and then its captures.
  [[nodiscard]] std::span<const Value* const> operands(const Node& node) const;
  /// Whether it has subgraphs or calls a function.
  [[nodiscard]] bool is_compound(const Node& node) const { return nodes_[node].is_compound; }
  /// Whether its only output is its first input under another shape.
  [[nodiscard]] bool is_view(const Node& node) const { return nodes_[node].is_view; }
  /// Why the node has no reference kernel; empty if it has one, or is a call.
  [[nodiscard]] const std::string& missing_kernel(const Node& node) const { return nodes_[node].refusal; }
  /// Adds a refusal for the node, or for each inside it, that has no reference kernel.
  void check(const Node& node, std::vector<Diagnostic>& refusals) const;

  /// A datum for each output, given one for each of `operands(node)`. Results may share memory with operands.
  /// Throws Error at the node, which may be a Disagreement.
  [[nodiscard]] std::vector<Datum> compute(const Node& node, std::span<const Datum> operands,
                                           const NodeHooks& hooks = {}) const;
  /// Runs the main graph in the file's order, and frees each value after its last use. None asks for a default.
  [[nodiscard]] std::vector<Datum> run(std::vector<Datum> inputs, const NodeHooks& hooks) const;
  [[nodiscard]] std::vector<Datum> run(std::vector<Datum> inputs, RunObserver* observer = nullptr) const {
    return run(std::move(inputs), NodeHooks{observer});
  }
  /// Sets the next `KernelContext::draw` of each node, so that it does not repeat those of another interpreter.
  void start_draws_at(uint64_t draw) const;

 private:
  class GraphRun;
  class Host;
  /// What a node keeps from run to run.
  struct Memory {
    std::atomic<uint64_t> draws = 0;
    std::mutex lock;
    std::shared_ptr<const void> state;
  };
  struct Entry {
    const Operator* definition = nullptr;
    bool is_compound = false;
    bool is_view = false;
    std::vector<const Value*> operands = {};  ///< only if it is compound
    const Graph* body = nullptr;              ///< only if it is a call
    std::shared_ptr<Memory> memory = {};
    std::string refusal = {};  ///< only if it has no kernel
  };

  void enter(const Registry& registry, const Graph& graph);
  [[nodiscard]] std::vector<Datum> run_graph(const Graph& graph, std::vector<Datum> inputs, Frame frame,
                                             const NodeHooks& hooks) const;
  [[nodiscard]] std::vector<Datum> run_call(const Node& node, std::span<const Datum> operands,
                                            const NodeHooks& hooks) const;
  [[nodiscard]] std::vector<Datum> run_kernel(const Node& node, std::span<const Datum> operands,
                                              const NodeHooks& hooks) const;

  [[nodiscard]] std::vector<Type> analyzed_types(const Node& node, const Bindings* sizes) const;

  const Model* model_;
  const Shapes* shapes_;
  NodeMap<Entry> nodes_;
  Liveness liveness_;
  Stages stages_;
};

}  // namespace onnxray::execution
