#pragma once

// How an operator tells `diff` (tools/diff.h) what it computes. Both models are brought into one normal form, in which
// equal terms stand for equal values. An operator without a rule equals only itself, with equal attributes and inputs.
//
//     registry.attach<Terms>("com.example", "Square", [](TermContext& node) {
//       node.set_output(0, node.product(node.input(0), node.input(0)));
//     });

#include "onnxray/condition.h"
#include "onnxray/node_context.h"

namespace onnxray {

class TermContext;
namespace terms {
class Numbering;
struct View;

/// A number that multiplies a term. `history` tells numbers apart that were rounded in unlike ways.
struct Factor {
  double number = 1;
  int64_t history = 0;
};

/// A term's elements are those of the numbered row `id`, times `factor`, picked by `view` unless that is null.
struct Source {
  size_t id = 0;
  Factor factor = {};
  std::shared_ptr<const View> view = {};
};
}  // namespace terms

/// A value as a formula over the model's inputs. A rule gets terms from its context, and only reads them.
struct Term {
  terms::Source source = {};
  ElementType element_type = ElementType::Unknown;  ///< unknown unless it is a tensor
  std::optional<Shape> shape = {};
  TensorPtr content = {};  ///< if it is a constant, and at hand
};

/// A trait: the rule that gives a node's outputs as terms. A wrong rule makes `diff` call unlike models equal.
struct Terms {
  static constexpr std::string_view name = "onnxray.terms";
  using Value = std::function<void(TermContext&)>;
};

/// What a rule sees. If it asks for what is not known, or sets too few outputs, the node counts as having no rule.
/// So it does if it has an attribute that neither `signature` nor `covers` has accounted for.
class ONNXRAY_API TermContext : public NodeContext {
 public:
  /// What holds for a function beside that equal operands give equal results.
  struct Laws {
    bool commutes = false;
    /// A number that multiplies one operand may multiply the result instead.
    bool is_multilinear = false;
    /// A run fails on some operands, as on an integer divisor of 0.
    bool may_fail = false;
  };

  [[nodiscard]] const Term& input(size_t index) const;
  [[nodiscard]] std::vector<Term> inputs() const;
  [[nodiscard]] static const Shape& shape(const Term& term);
  /// The elements of a small integer tensor.
  [[nodiscard]] std::vector<Dim> sizes(const Term& term) const;
  [[nodiscard]] std::vector<int64_t> integers(const Term& term) const;
  /// The number that each element is, if there is one.
  [[nodiscard]] std::optional<double> number(const Term& term) const;
  /// As shape inference has proved them.
  [[nodiscard]] Shape output_shape(size_t index) const;
  [[nodiscard]] ElementType output_type(size_t index) const;
  /// Whether it holds in each run that succeeds.
  [[nodiscard]] bool proves(const Condition& condition) const;
  /// Whether the outputs may be given as terms that round otherwise: they are floats, and reach no step (rounding.h).
  [[nodiscard]] bool may_round() const { return may_round_; }

  /// A function name for the operator with all of its attributes. Without any, it is `Relu` or `com.example:Square`.
  [[nodiscard]] std::string signature();
  /// The rule takes these attributes into account.
  void covers(std::initializer_list<std::string_view> attributes);

  void set_output(size_t index, Term term);
  /// The outputs are those of this subgraph, which has no inputs.
  void set_outputs(const Graph& subgraph);
  /// The inputs and attributes do not decide the outputs, so nothing equals them.
  void set_outputs_apart();

  [[nodiscard]] Term constant(Tensor tensor) const;
  /// The same elements in the same order.
  [[nodiscard]] static Term reshaped(Term term, Shape shape);
  [[nodiscard]] Term transposed(const Term& term, const std::vector<size_t>& permutation) const;
  /// Broadcast against `shape`.
  [[nodiscard]] Term expanded(const Term& term, const Shape& shape) const;
  /// `size` positions of the axis, from `start` on and `step` apart.
  [[nodiscard]] Term sliced(const Term& term, size_t axis, const Dim& start, const Dim& step, const Dim& size) const;

  /// A function of each element of the operands, which broadcast. One name must mean one function in all plugins.
  [[nodiscard]] Term elementwise(std::string_view name, std::vector<Term> operands, ElementType type, Laws laws) const;
  [[nodiscard]] Term elementwise(std::string_view name, std::vector<Term> operands, ElementType type) const {
    return elementwise(name, std::move(operands), type, {});
  }
  /// Any other function. Its result has the type of output 0, and the shape too unless one is given.
  [[nodiscard]] Term function(std::string_view name, std::vector<Term> operands, std::optional<Shape> shape = {},
                              bool is_multilinear = false) const;
  /// If the term is the result of that function, or of that element-wise one of one operand: the operands.
  [[nodiscard]] std::vector<Term> operands_of(const Term& term, std::string_view name) const;

  // Where `may_round()`, these four move constants as exact arithmetic would allow. Elsewhere they are the element-wise
  // functions Add, Sub, Mul and Div.
  [[nodiscard]] Term sum(const Term& a, const Term& b) const;
  [[nodiscard]] Term difference(const Term& a, const Term& b) const;
  [[nodiscard]] Term product(const Term& a, const Term& b) const;
  [[nodiscard]] Term quotient(const Term& a, const Term& b) const;
  /// Times a number of mathematics, which models have only to the nearest float. Only where `may_round()`.
  [[nodiscard]] Term scaled(const Term& term, double number) const;
  /// A function that is linear in `x` and in `weights`, where position i of the result's `axis` rests only on position
  /// i of `weight_axis`. Where `may_round()`, constant weights take in the factors and terms that follow.
  [[nodiscard]] Term layer(std::string_view name, const Term& x, const Term& weights, size_t weight_axis, size_t axis,
                           std::optional<Shape> shape = {}) const;

 private:
  friend terms::Numbering;
  TermContext(const Node& node, const Operator& definition, terms::Numbering& numbering, bool may_round);
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] std::optional<Term> with_constant(const Term& term, const Term& constant, bool multiplies,
                                                  bool inverts) const;

  const Node* subject_;
  terms::Numbering* numbering_;
  bool may_round_;
  std::vector<std::string> covered_;
  std::vector<std::optional<Term>> outputs_;
};

}  // namespace onnxray
