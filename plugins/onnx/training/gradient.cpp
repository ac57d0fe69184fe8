// Gradient differentiates the nodes that lead from the values named in xs and zs to the one named y.
// The kernel does so in reverse mode, for element-wise arithmetic.

#include "onnx/training/gradient.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "onnxray/kernel_context.h"
#include "onnxray/opkit/activations.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops::training {
namespace {

using Names = std::vector<std::string>;

/// A function's value at a point, and its derivative by each operand.
struct Slope {
  double value;
  double by_first;
  double by_second = 0;
};

struct Differentiable {
  std::string_view op_type;
  size_t operands;
  Slope (*at)(double a, double b);
};

const Differentiable& differentiable(const NodeContext& gradient, const Node& node) {
  static constexpr std::array<Differentiable, 12> known = {{
      {"Add", 2,
       [](double a, double b) {
         return Slope{a + b, 1, 1};
       }},
      {"Sub", 2,
       [](double a, double b) {
         return Slope{a - b, 1, -1};
       }},
      {"Mul", 2,
       [](double a, double b) {
         return Slope{a * b, b, a};
       }},
      {"Div", 2,
       [](double a, double b) {
         return Slope{a / b, 1 / b, -a / (b * b)};
       }},
      {"Identity", 1,
       [](double a, double) {
         return Slope{a, 1};
       }},
      {"Neg", 1,
       [](double a, double) {
         return Slope{-a, -1};
       }},
      {"Exp", 1,
       [](double a, double) {
         return Slope{std::exp(a), std::exp(a)};
       }},
      {"Log", 1,
       [](double a, double) {
         return Slope{std::log(a), 1 / a};
       }},
      {"Sqrt", 1,
       [](double a, double) {
         return Slope{std::sqrt(a), 0.5 / std::sqrt(a)};
       }},
      {"Relu", 1,
       [](double a, double) {
         return Slope{relu(a), a > 0 ? 1.0 : 0.0};
       }},
      {"Sigmoid", 1,
       [](double a, double) {
         return Slope{sigmoid(a), sigmoid(a) * sigmoid(-a)};
       }},
      {"Tanh", 1,
       [](double a, double) {
         return Slope{std::tanh(a), 1 - std::tanh(a) * std::tanh(a)};
       }},
  }};
  const bool plain = node.domain().empty() && node.attributes().empty() && node.outputs().size() == 1 &&
                     std::ranges::count(node.inputs(), nullptr) == 0;
  for (const Differentiable& function : known) {
    if (plain && function.op_type == node.op_type() && function.operands == node.inputs().size()) return function;
  }
  gradient.fail(fmt::format("cannot differentiate {}: only element-wise arithmetic is supported", node.place()));
}

const Value* named_value(const NodeContext& node, const std::string& name) {
  const Value* value = node.node().graph().find(name);
  if (value == nullptr) node.fail(fmt::format("the graph has no value {}", in_quotes(name)));
  return value;
}

/// The values of a computation, with all that is needed to go through it backward.
class Tape {
 public:
  explicit Tape(const KernelContext& gradient) : gradient_(&gradient) {}

  void set(const Value* value, const Tensor& tensor) {
    entries_[value] = {tensor.shape(), tensor.to_vector<double>(), std::vector<double>(tensor.size())};
  }
  [[nodiscard]] const std::vector<double>& derivative(const Value* value) const {
    return entries_.at(value).derivative;
  }

  /// Computes `y` from the values that are set, then the derivative of the sum of its elements by each.
  void differentiate(const Value* y) {
    const std::vector<const Node*> nodes = nodes_behind(y);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) step(**node, false);
    std::ranges::fill(entry(y).derivative, 1);
    for (const Node* node : nodes) step(*node, true);
  }

 private:
  struct Entry {
    Sizes shape;
    std::vector<double> elements;
    std::vector<double> derivative;
  };

  /// The last one first.
  [[nodiscard]] std::vector<const Node*> nodes_behind(const Value* y) const {
    std::set<const Value*> needed = {y};
    std::vector<const Node*> nodes;
    const auto all = y->graph().nodes();
    for (auto node = all.rbegin(); node != all.rend(); ++node) {
      const auto is_missing = [&](const Value* value) { return needed.contains(value) && !entries_.contains(value); };
      if (std::ranges::none_of((*node)->outputs(), is_missing)) continue;
      differentiable(*gradient_, **node);
      nodes.push_back(*node);
      needed.insert((*node)->inputs().begin(), (*node)->inputs().end());
    }
    return nodes;
  }

  Entry& entry(const Value* value) {
    if (entries_.contains(value)) return entries_[value];
    if (!value->is_fixed_initializer())
      gradient_->fail(fmt::format("y depends on {}, which is in neither xs nor zs", in_quotes(value->name())));
    set(value, value->initializer()->load());
    return entries_[value];
  }

  [[nodiscard]] Sizes common_shape(Sizes a, Sizes b) const {
    if (a.size() < b.size()) std::swap(a, b);
    for (auto own = a.rbegin(), other = b.rbegin(); other != b.rend(); ++own, ++other) {
      if (*own == 1) *own = *other;
      if (*other != 1 && *other != *own) gradient_->fail("the inputs have shapes from which y cannot be computed");
    }
    return a;
  }

  void step(const Node& node, bool backward) {
    const Differentiable& function = differentiable(*gradient_, node);
    Entry& a = entry(node.inputs().front());
    Entry& b = entry(node.inputs().back());
    const Sizes shape = common_shape(a.shape, b.shape);
    if (!backward) set(node.output(0), Tensor(ElementType::Double, shape));
    Entry& result = entry(node.output(0));
    const Sizes in_a = strided_offsets(shape, broadcast_strides(a.shape, shape.size()));
    const Sizes in_b = strided_offsets(shape, broadcast_strides(b.shape, shape.size()));
    for (size_t at = 0; at < in_a.size(); ++at) {
      const Slope slope = function.at(a.elements[in_a[at]], b.elements[in_b[at]]);
      result.elements[at] = slope.value;
      if (!backward) continue;
      a.derivative[in_a[at]] += slope.by_first * result.derivative[at];
      b.derivative[in_b[at]] += slope.by_second * result.derivative[at];
    }
  }

  const KernelContext* gradient_;
  std::map<const Value*, Entry> entries_;
};

/// The names that the inputs stand for.
Names variable_names(const NodeContext& node) {
  Names names = node.attribute<Names>("xs");
  if (node.output_count() > names.size()) node.fail("there are more outputs than names in xs");
  for (const std::string& name : node.attribute<Names>("zs", {})) names.push_back(name);
  if (node.input_count() != names.size()) node.fail("there must be one input for each name in xs and zs");
  return names;
}

void infer_gradient(ShapeContext& node) {
  variable_names(node);
  for (size_t output = 0; output < node.output_count(); ++output) node.set_output(output, node.input(output).type());
}

void run_gradient(KernelContext& node) {
  const Names names = variable_names(node);
  Tape tape(node);
  for (size_t input = 0; input < names.size(); ++input) tape.set(named_value(node, names[input]), node.input(input));
  tape.differentiate(named_value(node, node.attribute<std::string>("y")));
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (node.has_output(output)) node.output(output).assign(tape.derivative(named_value(node, names[output])));
  }
}

}  // namespace

void define_gradient(OperatorBuilder definition) {
  // Not deterministic in its inputs alone: the result depends on other nodes of the graph.
  definition.inputs(1, Operator::many)
      .outputs(1, Operator::many)
      .attributes({"xs", "y", "zs"})
      .shape(infer_gradient)
      .kernel(run_gradient);
}

}  // namespace onnxray::ops::training
