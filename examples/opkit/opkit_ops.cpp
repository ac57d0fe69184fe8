// Two operators of com.example that leave their geometry to opkit.

#include <onnxray/opkit/activations.h>
#include <onnxray/opkit/indexing.h>
#include <onnxray/opkit/operands.h>
#include <onnxray/opkit/pooling.h>
#include <onnxray/plugin.h>

#include <algorithm>

using namespace onnxray;

// Gate: Y = X * gelu(G), where X and G broadcast.
static void infer_gate(ShapeContext& node) {
  node.set_output(0, node.require_same_type({0, 1}), node.broadcast(node.input(0).shape(), node.input(1).shape()));
}

static void run_gate(KernelContext& node) {
  const Sizes shape = node.output(0).shape();
  std::vector<double> y = ops::broadcast_to(node.input(0), shape).to_vector<double>();
  const std::vector<double> gate = ops::broadcast_to(node.input(1), shape).to_vector<double>();
  for (size_t i = 0; i < y.size(); ++i) y[i] *= ops::gelu(gate[i]);
  ops::store(node, 0, y);
}

// MinPool: the least element of each window, with the attributes of MaxPool.
static void infer_min_pool(ShapeContext& node) {
  const Operand x = node.input(0).with_min_rank(3);
  node.set_output(0, x.element_type(), ops::image_shape(x[0], x[1], ops::pooled_sizes(node, ops::spatial(x.shape()))));
}

static void run_min_pool(KernelContext& node) {
  const Sizes shape = node.output(0).shape();
  const ops::Window window = ops::pooling_window(node, ops::spatial(node.input(0).shape()), ops::spatial(shape));
  const std::vector<double> x = node.input(0).to_vector<double>();
  std::vector<double> y(element_count(shape), INFINITY);
  ops::for_each_pool(window, shape[0] * shape[1], [&](int64_t at, const Sizes& offsets, double /*taps*/) {
    for (const int64_t offset : offsets) y[at] = std::min(y[at], x[offset]);
  });
  ops::store(node, 0, y);
}

ONNXRAY_PLUGIN("opkit-example", registry) {
  registry.op("com.example", "Gate").inputs(2).outputs(1).deterministic().shape(infer_gate).kernel(run_gate);
  ops::with_window_attributes(registry.op("com.example", "MinPool").inputs(1).outputs(1))
      .attribute("ceil_mode", 0)
      .deterministic()
      .shape(infer_min_pool)
      .kernel(run_min_pool);
}
