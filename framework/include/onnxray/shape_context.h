#pragma once

#include "onnxray/facts.h"
#include "onnxray/inferred.h"
#include "onnxray/node_context.h"

namespace onnxray {

class ShapeContext;
namespace inference {
struct RuleCall;
}

/// An input of the node that a shape rule is looking at.
///
/// Where a method "gives up", the rule ends at once without an error: the outputs keep what it has set so far, and
/// the reason is kept for `why`. So a rule is written for the case where ranks are known.
class ONNXRAY_API Operand {
 public:
  [[nodiscard]] const Inferred& inferred() const;
  [[nodiscard]] const Type& type() const { return inferred().type; }
  /// May be Unknown. This and the following methods fail if the input is not a tensor.
  [[nodiscard]] ElementType element_type() const;

  [[nodiscard]] bool has_rank() const;
  /// Gives up if the rank is unknown. No dimension in it is unknown: each has at least a symbol.
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] size_t rank() const { return shape().size(); }
  /// A negative axis counts from the end. Fails if there is no such axis.
  [[nodiscard]] const Dim& operator[](int64_t axis) const;
  [[nodiscard]] Dim element_count() const { return product(shape()); }
  /// Fails if the rank is another; an unknown rank becomes this one.
  Operand with_rank(size_t rank) const;  // NOLINT(modernize-use-nodiscard): also used as a check
  /// Fails if the rank is lower; gives up if it is unknown.
  Operand with_min_rank(size_t rank) const;  // NOLINT(modernize-use-nodiscard): also used as a check

  /// The tensor, if all of it is known and it is of a modest size; otherwise null. While a model runs, never null.
  [[nodiscard]] const Tensor* content() const;
  /// The elements of an integer tensor as numbers, if they are known.
  [[nodiscard]] std::optional<Sizes> known_integers() const;
  /// The elements of an integer or bool tensor. One that is not known gets a symbol, the same for every reader,
  /// which may be negative. Gives up if their number is not known.
  [[nodiscard]] std::vector<Dim> integers() const;
  /// The only element, as by `integers`. Fails if there are several.
  [[nodiscard]] Dim integer() const;
  /// What is known of the elements of a small numeric tensor; nothing if none is known.
  [[nodiscard]] std::optional<std::vector<Fraction>> fractions() const;

 private:
  friend ShapeContext;
  Operand(inference::RuleCall& call, size_t index) : call_(&call), index_(index) {}

  inference::RuleCall* call_;
  size_t index_;
};

/// How a shape rule enters a subgraph.
struct SubgraphEntry {
  std::vector<Inferred> inputs = {};
  /// Holds whenever the subgraph runs.
  Condition given = Condition(true);
  /// It runs at least once whenever the node does, so what it requires of outer sizes, the model requires.
  bool certain = false;
  /// It may run several times, so a size that is made up inside differs from one time to the next.
  bool repeats = false;
};

/// What inference of a subgraph gave.
struct SubgraphExit {
  std::vector<Inferred> outputs;
  /// What holds after the subgraph has run. Null if no run of it can succeed; `outputs` are then unknown.
  std::shared_ptr<const Facts> facts;
};

/// What a shape rule sees and sets. The same rule serves analysis, with symbolic sizes, and execution, where every
/// dimension is an integer and every input's content is known. So what a rule checks, its kernels may rely on.
class ONNXRAY_API ShapeContext : public NodeContext {
 public:
  /// Fails if the input is omitted.
  [[nodiscard]] Operand input(size_t index) const;

  // Setting an output that the node omits does nothing. An unknown dimension gets a fresh name.
  void set_output(size_t index, ElementType type, Shape shape);
  void set_output(size_t index, Type type);
  void set_output(size_t index, Inferred value);
  /// A tensor of unknown rank, for now.
  void set_type(size_t index, ElementType type);
  /// For an output whose element type is set already, by `set_type` or the definition's `typed_like`.
  void set_shape(size_t index, Shape shape);
  /// What has been set so far, to add `elements` or `occurring` to.
  [[nodiscard]] Inferred& output(size_t index);
  /// Says that the kernel only copies elements of these inputs, or zeros, to the outputs. Symbolic elements then
  /// follow, if the content of the other inputs is known.
  void moves_elements(std::vector<size_t> inputs);

  /// States that no run succeeds without `condition`. It becomes a requirement of the model, and is used to simplify.
  /// Fails if it cannot hold. `what` completes the message, as in "the kernel must fit the padded input".
  void require(const Condition& condition, std::string_view what);
  /// Requires that two sizes are equal, and returns the simpler. `what` names them: "X's columns and W's rows".
  Dim require_equal(const Dim& a, const Dim& b, std::string_view what);
  /// Requires that the ranks and all sizes are equal.
  Shape require_equal(const Shape& a, const Shape& b, std::string_view what);
  /// Fails unless those of `inputs` that are present have one element type, and returns it.
  ElementType require_same_type(const std::vector<size_t>& inputs) const;  // NOLINT(modernize-use-nodiscard): a check
  /// Broadcasts both ways, and requires that this is possible.
  Dim broadcast(const Dim& a, const Dim& b);
  Shape broadcast(const Shape& a, const Shape& b);
  /// Requires that `shape` broadcasts to `target` without changing it. `what` names the tensor.
  void require_broadcastable(const Shape& shape, const Shape& target, std::string_view what);

  [[nodiscard]] const Facts& facts() const;
  [[nodiscard]] bool proves(const Condition& condition) const { return facts().proves(condition); }
  /// `yes` where `condition` holds, otherwise `no`.
  [[nodiscard]] Dim select(const Condition& condition, const Dim& yes, const Dim& no) const;
  /// Whether `value` may be taken to lie in `range`, as when it passes through a float or a narrow integer.
  /// It may if that is proved, or if only huge inputs break it; the assumptions then state it.
  [[nodiscard]] bool assume_within(const Dim& value, Interval range);

  /// A new size that only the data decides, from 0 to `at_most`. The kernel then gives the output's shape, and
  /// the run fails if that breaks the bound.
  [[nodiscard]] Dim data_dependent(const Dim& at_most = Dim::unknown());
  /// A new size that could not be worked out. `reason` says why, and what would help; `why` prints it.
  [[nodiscard]] Dim unknown_size(std::string reason);
  /// Ends the rule without an error; the outputs keep what has been set. A run still calls the kernel.
  [[noreturn]] void give_up(std::string reason);
  /// The same where the rank of an output differs from run to run, so that no declaration of it can be true.
  [[noreturn]] void rank_varies(std::string reason);
  /// For a size on which runtimes disagree, though all give `at_most` or less. `size` is the kernel's. Analysis gets a
  /// fresh name and the warning `how`.
  [[nodiscard]] Dim disputed(const Dim& size, const Dim& at_most, std::string how);
  /// Says that onnx's inference, which runtimes run as they load a model, gets a wrong size from this node's input
  /// sizes. A written model then tells it none that it did not know. `disputed` implies this for a number.
  void misleads_loaders();
  /// Says that runtimes may give other elements than the kernel, so that the node is never computed ahead of the run.
  void dispute(std::string how);
  /// For a rule that cannot vouch for its shapes, as they come from another's code: whether it may set them. They then
  /// count as those that a file declares behind an unknown operator, which are shown, but neither folded nor written.
  [[nodiscard]] bool may_set_unproved_shapes();
  /// Warns at this node. Silent while a model runs.
  void warn(std::string message);

  /// Infers a subgraph of this node. The last call for a graph gives its values their annotations.
  SubgraphExit infer_subgraph(const Graph& graph, SubgraphEntry entry);
  /// Whether the next nodes could run if this one had the outputs and facts of `exit`. True unless that is refuted.
  [[nodiscard]] bool can_go_on(const SubgraphExit& exit);
  /// Says that runtimes compute a result from the numbers that this subgraph declares, so that files keep them even
  /// where they are not proved. Returns the proved size in each such place; unknown where there is none.
  std::vector<Dim> keep_declared_sizes(const Graph& graph);
  /// Whether `dim` has a symbol that was made up in a subgraph of this node, or by this rule.
  [[nodiscard]] bool is_local(const Dim& dim) const;
  /// A new size for a subgraph's input, which differs from one repetition to the next.
  [[nodiscard]] Dim per_iteration(Interval range = {0, Interval::no_high});

 private:
  friend inference::RuleCall;
  friend Operand;
  explicit ShapeContext(inference::RuleCall& call);

  inference::RuleCall* call_;
};

}  // namespace onnxray
