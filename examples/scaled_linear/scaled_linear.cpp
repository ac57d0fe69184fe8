// com.example:ScaledLinear: Y = scale * (X @ W + B)

#include <onnxray/plugin.h>

using namespace onnxray;

static void infer_scaled_linear(ShapeContext& node) {
  const Operand x = node.input(0).with_rank(2);
  const Operand w = node.input(1).with_rank(2);
  node.require_equal(x[1], w[0], "X's columns and W's rows");
  node.require_equal(node.input(2).with_rank(1)[0], w[1], "B's length and W's columns");
  node.set_output(0, node.require_same_type({0, 1, 2}), {x[0], w[1]});
}

// The shape rule has accepted the inputs, and gives the output its size. `data<float>` refuses other types.
static void run_scaled_linear(KernelContext& node) {
  const auto x = node.input(0).data<float>();
  const auto w = node.input(1).data<float>();
  const auto b = node.input(2).data<float>();
  const float scale = node.attribute<float>("scale");
  const int64_t depth = node.input(0).shape()[1];
  const int64_t columns = node.input(1).shape()[1];

  Tensor output = node.output(0);
  const auto y = output.mutable_data<float>();
  for (int64_t i = 0; i < output.size(); ++i) {
    const int64_t row = i / columns;
    const int64_t column = i % columns;
    float sum = b[column];
    for (int64_t k = 0; k < depth; ++k) sum += x[row * depth + k] * w[k * columns + column];
    y[i] = scale * sum;
  }
}

ONNXRAY_PLUGIN("scaled-linear", registry) {
  registry.op("com.example", "ScaledLinear")
      .inputs(3)
      .outputs(1)
      .attribute("scale", 1.0F)
      .deterministic()
      .shape(infer_scaled_linear)
      .kernel(run_scaled_linear);
}
