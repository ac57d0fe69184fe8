#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <typeinfo>

#include "onnxray/attribute.h"

namespace onnxray {

class KernelContext;
class Node;
class NodeContext;
class RangeContext;
class ShapeContext;
class Value;

/// The versions of a domain, both ends included.
struct OpsetRange {
  int first = 0;
  int last = std::numeric_limits<int>::max();

  [[nodiscard]] bool contains(int opset) const { return first <= opset && opset <= last; }
};

/// Some of a node's inputs, by position: `{0, 2}` or `Positions::all()`. Positions from 63 on count as one.
class Positions {
 public:
  static constexpr size_t apart = 63;

  Positions() = default;
  Positions(std::initializer_list<size_t> positions) {
    for (const size_t position : positions) bits_ |= bit(position);
  }
  static Positions all() {
    Positions positions;
    positions.bits_ = ~uint64_t{0};
    return positions;
  }

  void insert(size_t position) { bits_ |= bit(position); }
  [[nodiscard]] bool contains(size_t position) const { return (bits_ & bit(position)) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }

 private:
  static uint64_t bit(size_t position) { return uint64_t{1} << (position < apart ? position : apart); }
  uint64_t bits_ = 0;
};

/// A value that becomes another, whole or in slices, as it crosses the border of a subgraph or call.
struct Forwarding {
  const Value* from;
  const Value* to;
};

/// How values cross between a node and its subgraphs. Null entries are ignored.
struct Border {
  /// Into the subgraphs, from one iteration to the next, and out of them.
  std::vector<Forwarding> forwarded = {};
  /// The values whose elements decide which subgraph runs, or how often.
  std::vector<const Value*> conditions = {};
  /// Those whose length decides that.
  std::vector<const Value*> counted = {};
};

/// One operator's value for a trait that a plugin has defined. A trait is a type with a name and a type of value:
///
///     struct Cost {
///       static constexpr std::string_view name = "example.cost";
///       using Value = std::function<Dim(const NodeContext&, const Shapes&)>;
///     };
struct TraitEntry {
  template <class Trait> static TraitEntry of(typename Trait::Value value, OpsetRange opsets = {}) {
    using Content = typename Trait::Value;
    return {Trait::name, typeid(Content).name(), std::make_shared<const Content>(std::move(value)), opsets};
  }

  std::string_view name;
  std::string_view type;
  std::shared_ptr<const void> value;
  OpsetRange opsets;
  size_t attachment = 0;  ///< counts the calls of `Registry::attach`
};

using ShapeRule = std::function<void(ShapeContext&)>;
using RangeRule = std::function<void(RangeContext&)>;
using Kernel = std::function<void(KernelContext&)>;
using NodeTest = std::function<bool(const NodeContext&)>;
using Exclusion = std::function<std::optional<std::string>(const NodeContext&)>;

/// All about an operator over a range of opsets. OperatorBuilder explains the fields; each default is the cautious one.
struct ONNXRAY_API Operator {
  static constexpr size_t many = std::numeric_limits<size_t>::max();

  struct View {
    size_t output;
    size_t input;
    NodeTest holds;
  };

  std::string domain;
  std::string name;
  OpsetRange opsets;
  std::string plugin;   ///< the one that registered it, or `host`
  size_t position = 0;  ///< among the definitions of its registry

  size_t min_inputs = 0;
  size_t max_inputs = many;
  size_t min_outputs = 0;
  size_t max_outputs = many;
  std::vector<Attribute> attributes;
  Exclusion excludes;

  std::optional<size_t> typed_like;
  ShapeRule shape;
  Kernel kernel;

  NodeTest deterministic;
  std::vector<View> views;
  std::vector<Positions> overwritable;  ///< by output
  Positions shape_only_inputs;
  Positions size_inputs;
  Positions axes_inputs;
  Positions passed_inputs;
  Positions continuous_inputs;
  Positions rounding_ignored_inputs;
  bool gives_sizes = false;
  std::function<Border(const NodeContext&)> border;
  std::vector<TraitEntry> traits;

  /// `com.example:ScaledLinear`; the default domain is `ai.onnx`.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] bool is_deterministic(const Node& node) const;
  /// Whether output 0 is a view of input 0.
  [[nodiscard]] bool is_view(const Node& node) const { return viewed_input(node, 0) == 0U; }
  /// The input whose bytes the output has, if the node has both.
  [[nodiscard]] std::optional<size_t> viewed_input(const Node& node, size_t output) const;
  [[nodiscard]] Positions may_overwrite(size_t output) const {
    return output < overwritable.size() ? overwritable[output] : Positions();
  }
  /// The last value that it was given for the trait in this opset, or null.
  template <class Trait> [[nodiscard]] const typename Trait::Value* trait(int opset) const {
    using Content = typename Trait::Value;
    return static_cast<const Content*>(find_trait(Trait::name, typeid(Content).name(), opset));
  }
  /// The same by name. Throws Error if the value is of another type.
  [[nodiscard]] const void* find_trait(std::string_view trait, std::string_view type, int opset) const;
};

/// Fills in an operator's definition. `Registry::op` returns one.
class ONNXRAY_API OperatorBuilder {
 public:
  explicit OperatorBuilder(Operator& definition) : definition_(&definition) {}

  /// The first `count` or `min` inputs must be present. `max` may be `Operator::many`.
  OperatorBuilder& inputs(size_t count) { return inputs(count, count); }
  OperatorBuilder& inputs(size_t min, size_t max);
  OperatorBuilder& outputs(size_t count) { return outputs(count, count); }
  OperatorBuilder& outputs(size_t min, size_t max);
  /// An attribute with its default.
  OperatorBuilder& attribute(std::string_view name, int fallback);
  OperatorBuilder& attribute(std::string_view name, float fallback);
  OperatorBuilder& attribute(std::string_view name, const char* fallback);
  OperatorBuilder& attribute(std::string_view name, AttributeValue fallback);
  /// Attributes without a default.
  OperatorBuilder& attributes(std::initializer_list<std::string_view> names);
  /// A node for which `reason` gives one is not covered: it counts as an unknown operator, and not as a faulty node.
  /// Messages put the reason after "with", as in "dilation other than 1". The call must not throw.
  OperatorBuilder& excludes(Exclusion reason);

  /// Before the shape rule runs, each output is a tensor with the element type of this input.
  OperatorBuilder& typed_like(size_t input);
  OperatorBuilder& shape(ShapeRule rule);
  /// The reference kernel, which runs on the host.
  OperatorBuilder& kernel(Kernel kernel);
  /// Gives it a value for a trait that any plugin has defined. `Registry::attach` does so for others' operators.
  template <class Trait> OperatorBuilder& with(typename Trait::Value value) {
    definition_->traits.push_back(TraitEntry::of<Trait>(std::move(value)));
    return *this;
  }
  /// Short for `with<Ranges>(rule)` (range_context.h).
  OperatorBuilder& ranges(RangeRule rule);

  /// Equal inputs give equal outputs, if that is so for the node's subgraphs; always, or where `test` passes.
  OperatorBuilder& deterministic(NodeTest test = {});
  /// Output 0 has the bytes of input 0, so it can share their storage; always, or where `test` passes.
  OperatorBuilder& view(NodeTest test = {}) { return view(0, 0, std::move(test)); }
  /// The same for any output and input.
  OperatorBuilder& view(size_t output, size_t input, NodeTest test = {});
  /// Output 0 may be written over one of these inputs, if that has as many elements and they are no narrower.
  OperatorBuilder& may_overwrite(Positions inputs) { return may_overwrite(0, inputs); }
  /// The same for any output. Several outputs may be written over an input each at once.
  OperatorBuilder& may_overwrite(size_t output, Positions inputs);
  /// Only the type and shape of these inputs are read.
  OperatorBuilder& reads_only_shape(Positions inputs);
  /// These inputs are used as sizes, or as axes.
  OperatorBuilder& size_inputs(Positions inputs);
  OperatorBuilder& axes_inputs(Positions inputs);
  /// The outputs move or combine the elements of these inputs, so they hold sizes or axes if those do.
  OperatorBuilder& passes_on(Positions inputs);
  /// A change in the last bits of these inputs changes the outputs only a little, where those are floats of 16 bits or
  /// more. No rewrite changes the rounding of a value that reaches any other input (rounding.h).
  OperatorBuilder& continuous(Positions inputs);
  /// Such a change in these inputs changes no output, as with IsNaN.
  OperatorBuilder& ignores_rounding(Positions inputs);
  /// The outputs are sizes.
  OperatorBuilder& gives_sizes();
  /// Which values go into the node's subgraphs, around them and out of them, and which decide what runs.
  OperatorBuilder& border(std::function<Border(const NodeContext&)> describe);

 private:
  Operator* definition_;
};

}  // namespace onnxray
