#pragma once

// One run of a shape rule: the state behind ShapeContext and Operand.

#include <boost/container/small_vector.hpp>
#include <forward_list>

#include "onnxray/operator.h"
#include "onnxray/shape_context.h"

namespace onnxray::inference {

class Inferrer;
struct Scope;

/// Larger tensors are neither read nor computed during analysis.
inline constexpr int64_t max_content_elements = 65536;

/// Thrown by ShapeContext::give_up.
struct GaveUp {
  std::string reason;
};

struct RuleCall {
  struct Input {
    Inferred* value = nullptr;  ///< null if it is omitted
    /// It is of an enclosing graph, so what this graph learns about it must not be written there.
    bool borrowed = false;
    /// It differs from one iteration of a loop to the next.
    bool repeats = false;
    bool is_shared = false;  ///< see Memo
  };

  RuleCall(const Node& node, const Operator& definition) : node(node), definition(definition) {}

  static RuleCall& behind(ShapeContext& context) { return *context.call_; }

  /// Checks the signature and runs the rule. Throws Error at the node.
  void run();
  /// The input in a form that may be changed.
  Inferred& own(size_t index);
  /// What is known of an input's elements; nothing if there are many, or their number is unknown.
  /// With `name_unknowns`, unknown integers get symbols, which later readers share.
  std::optional<std::vector<Fraction>> elements(size_t index, bool name_unknowns);
  [[nodiscard]] const Tensor* content(size_t index) const;

  const Node& node;
  const Operator& definition;
  /// Both are null while a model runs.
  Inferrer* inferrer = nullptr;
  Scope* scope = nullptr;
  /// Symbols that were made up before this call.
  size_t earlier_symbols = 0;

  boost::container::small_vector<Input, 6> inputs;
  std::vector<Inferred> outputs;
  std::forward_list<Inferred> copies;
  /// See ShapeContext::moves_elements.
  std::vector<size_t> moved;
  std::optional<std::string> gave_up;
  bool rank_varies = false;
  /// See ShapeContext::may_set_unproved_shapes.
  bool is_unproved = false;
  /// How runtimes disagree on the result.
  std::optional<std::string> disputed;
  /// Why subgraphs of the node cannot run.
  std::vector<std::string> notes;
};

/// The limit of the node's model. Analysis leaves a higher rank unknown, as a file that states it would be refused.
size_t most_axes(const Node& node);
bool has_too_many_axes(const Node& node, const Type& type);
/// The number of elements of a tensor, if that is an integer; otherwise -1.
int64_t known_count(const Type& type);
/// The sizes of a shape that has only integers.
Sizes sizes_of(const Shape& shape);

}  // namespace onnxray::inference
