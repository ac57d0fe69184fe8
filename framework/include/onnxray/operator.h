#pragma once

#include <functional>
#include <initializer_list>
#include <limits>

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
  Positions() = default;
  Positions(std::initializer_list<size_t> positions) {
    for (const size_t position : positions) bits_ |= bit(position);
  }
  static Positions all() {
    Positions positions;
    positions.bits_ = ~uint64_t{0};
    return positions;
  }

  [[nodiscard]] bool contains(size_t position) const { return (bits_ & bit(position)) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }

 private:
  static uint64_t bit(size_t position) { return uint64_t{1} << (position < 63 ? position : 63); }
  uint64_t bits_ = 0;
};

/// A value that is handed to another across the border of a subgraph.
struct Handover {
  const Value* from;
  const Value* to;
};

using ShapeRule = std::function<void(ShapeContext&)>;
using RangeRule = std::function<void(RangeContext&)>;
using Kernel = std::function<void(KernelContext&)>;
using NodeTest = std::function<bool(const NodeContext&)>;
using Exclusion = std::function<std::optional<std::string>(const NodeContext&)>;

/// All about an operator over a range of opsets. OperatorBuilder explains the fields; each default is the cautious one.
struct ONNXRAY_API Operator {
  static constexpr size_t many = std::numeric_limits<size_t>::max();

  std::string domain;
  std::string name;
  OpsetRange opsets;
  std::string plugin;  ///< the one that registered it, or `host`

  size_t min_inputs = 0;
  size_t max_inputs = many;
  size_t min_outputs = 0;
  size_t max_outputs = many;
  std::vector<Attribute> attributes;
  Exclusion excludes;

  std::optional<size_t> typed_like;
  ShapeRule shape;
  Kernel kernel;
  RangeRule ranges;

  NodeTest deterministic;
  NodeTest view;
  Positions may_overwrite;
  Positions shape_only_inputs;
  Positions size_inputs;
  Positions axes_inputs;
  Positions passed_inputs;
  Positions continuous_inputs;
  Positions rounding_ignored_inputs;
  bool gives_sizes = false;
  std::function<std::vector<Handover>(const NodeContext&)> handovers;

  /// `com.example:ScaledLinear`; the default domain is `ai.onnx`.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] bool is_deterministic(const Node& node) const;
  [[nodiscard]] bool is_view(const Node& node) const;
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
  /// Bounds the outputs' elements, given bounds on the inputs' (range_context.h). A view needs no such rule.
  OperatorBuilder& ranges(RangeRule rule);

  /// Equal inputs give equal outputs, if that is so for the node's subgraphs; always, or where `test` passes.
  OperatorBuilder& deterministic(NodeTest test = {});
  /// Output 0 has the bytes of input 0, so it can share their storage; always, or where `test` passes.
  OperatorBuilder& view(NodeTest test = {});
  /// Output 0 may be written over one of these inputs, if that has as many elements and they are no narrower.
  OperatorBuilder& may_overwrite(Positions inputs);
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
  /// Which values go into the node's subgraphs, around them, and out of them.
  OperatorBuilder& handovers(std::function<std::vector<Handover>(const NodeContext&)> list);

 private:
  Operator* definition_;
};

}  // namespace onnxray
