// An optimizer takes the rate, the step, then lists of tensors, of their gradients and of each kind of state.
// It gives the new tensors, then the new states.

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "onnx/families.h"
#include "onnx/training/gradient.h"
#include "onnxray/kernel_context.h"
#include "onnxray/opkit/choice.h"
#include "onnxray/opkit/indexing.h"
#include "onnxray/shape_context.h"

namespace onnxray::ops {
namespace training {
namespace {

constexpr std::string_view domain = "ai.onnx.preview.training";

/// One element of a tensor, then the same element of each of its states.
using Optimized = std::array<double, 3>;
using Update = std::function<void(Optimized&, double gradient)>;
using UpdateRule = Update (*)(const NodeContext& node, double rate, double step);

Update adagrad(const NodeContext& node, double rate, double step) {
  const double decayed = rate / (1 + step * node.attribute<float>("decay_factor"));
  return [decayed, epsilon = node.attribute<float>("epsilon")](Optimized& element, double gradient) {
    element[1] += gradient * gradient;
    element[0] -= decayed * gradient / (std::sqrt(element[1]) + epsilon);
  };
}

Update momentum(const NodeContext& node, double rate, double step) {
  const bool nesterov = choice_of(node, "mode", {"standard", "nesterov"}) == 1;
  const double alpha = node.attribute<float>("alpha");
  const double beta = step > 0 ? node.attribute<float>("beta") : 1;
  return [=](Optimized& element, double gradient) {
    element[1] = alpha * element[1] + beta * gradient;
    element[0] -= rate * (nesterov ? gradient + alpha * element[1] : element[1]);
  };
}

Update adam(const NodeContext& node, double rate, double step) {
  const double alpha = node.attribute<float>("alpha");
  const double beta = node.attribute<float>("beta");
  const double epsilon = node.attribute<float>("epsilon");
  const double kept = 1.0 - node.attribute<float>("norm_coefficient_post");
  if (step > 0) rate *= std::sqrt(1 - std::pow(beta, step)) / (1 - std::pow(alpha, step));
  return [=](Optimized& element, double gradient) {
    element[1] = std::lerp(gradient, element[1], alpha);
    element[2] = std::lerp(gradient * gradient, element[2], beta);
    element[0] = kept * (element[0] - rate * element[1] / (std::sqrt(element[2]) + epsilon));
  };
}

/// Where the inputs for an output are.
struct OptimizerLayout {
  OptimizerLayout(const NodeContext& node, size_t states)
      : states(states), tensors(node.output_count() / (states + 1)) {
    if (node.output_count() != tensors * (states + 1) || node.input_count() != 2 + tensors * (states + 2))
      node.fail(fmt::format("each tensor must have {} inputs and {} outputs", states + 2, states + 1));
  }

  [[nodiscard]] size_t gradient(size_t output) const { return 2 + tensors + output % tensors; }
  /// The input for one part of `Optimized`.
  [[nodiscard]] size_t part(size_t output, size_t part) const {
    return part == 0 ? 2 + output % tensors : gradient(output) + part * tensors;
  }
  /// A new tensor depends on all its states, and a new state on no other one.
  [[nodiscard]] bool reads(size_t output, size_t part) const {
    return part == 0 || output < tensors || part == output / tensors;
  }

  size_t states;
  size_t tensors;
};

void infer_optimizer(ShapeContext& node, const OptimizerLayout& layout) {
  for (size_t output = 0; output < node.output_count(); ++output)
    node.set_type(output, node.input(layout.part(output, output / layout.tensors)).element_type());
  for (size_t output = 0; output < node.output_count(); ++output) {
    Shape shape = node.input(layout.gradient(output)).shape();
    for (size_t part = 0; part <= layout.states; ++part) {
      if (layout.reads(output, part)) shape = node.broadcast(shape, node.input(layout.part(output, part)).shape());
    }
    node.set_shape(output, shape);
  }
}

void run_optimizer(KernelContext& node, const OptimizerLayout& layout, UpdateRule rule) {
  const Update update = rule(node, node.input(0).item<double>(), node.input(1).item<double>());
  const double regularization = node.attribute<float>("norm_coefficient");
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (!node.has_output(output)) continue;
    Tensor result = node.output(output);
    const auto read = [&](size_t input) { return broadcast_to(node.input(input), result.shape()).to_vector<double>(); };
    std::vector<Optimized> elements(result.size());
    for (size_t part = 0; part <= layout.states; ++part) {
      if (!layout.reads(output, part)) continue;
      const std::vector<double> old = read(layout.part(output, part));
      for (size_t at = 0; at < old.size(); ++at) elements[at][part] = old[at];
    }
    std::vector<double> numbers = read(layout.gradient(output));
    for (size_t at = 0; at < numbers.size(); ++at) {
      update(elements[at], numbers[at] + regularization * elements[at][0]);
      numbers[at] = elements[at][output / layout.tensors];
    }
    result.assign(numbers);
  }
}

OperatorBuilder define_optimizer(Registry& registry, std::string_view name, size_t states, UpdateRule rule) {
  return registry.op(domain, name)
      .inputs(states + 4, Operator::many)
      .outputs(states + 1, Operator::many)
      .attribute("norm_coefficient", 0.0F)
      .deterministic()
      .shape([states](ShapeContext& node) {
        infer_optimizer(node, {node, states});
      })
      .kernel([states, rule](KernelContext& node) {
        run_optimizer(node, {node, states}, rule);
      });
}

}  // namespace
}  // namespace training

void register_training(Registry& registry) {
  using namespace training;
  registry.set_newest_opset(training::domain, 1);
  define_optimizer(registry, "Adagrad", 1, adagrad).attribute("decay_factor", 0.0F).attribute("epsilon", 1e-6F);
  define_optimizer(registry, "Momentum", 1, momentum).attributes({"alpha", "beta", "mode"});
  define_optimizer(registry, "Adam", 2, adam)
      .attribute("alpha", 0.9F)
      .attribute("beta", 0.999F)
      .attribute("epsilon", 1e-6F)
      .attribute("norm_coefficient_post", 0.0F);
  define_gradient(registry.op(training::domain, "Gradient"));
}

}  // namespace onnxray::ops
