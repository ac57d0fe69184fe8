// A backend for a make-believe accelerator that has only Conv and Relu, on floats. `cpu` runs all other nodes.
//
//     onnxray run model.onnx --plugin libconv_backend.so --backend conv

#include <onnxray/backend.h>
#include <onnxray/inference.h>
#include <onnxray/opkit/convolution.h>
#include <onnxray/plugin.h>
#include <onnxray/results/shapes.h>

#include <algorithm>

using namespace onnxray;

static bool is_supported(const Node& node, const Shapes& shapes) {
  return node.domain().empty() && (node.op_type() == "Conv" || node.op_type() == "Relu") &&
         shapes.type(*node.input(0)).element_type == ElementType::Float;
}

static Tensor run_relu(const Tensor& x) {
  Tensor y = x.clone();
  for (float& number : y.mutable_data<float>()) number = std::max(number, 0.0F);
  return y;
}

static Tensor run_conv(const NodeContext& node, const std::vector<Datum>& inputs) {
  const std::vector<Type> types = output_types(node.node(), node.definition(), inputs);
  Sizes shape;
  for (const Dim& size : types[0].shape.value()) shape.push_back(size.integer());
  const Tensor* bias = node.has_input(2) ? &inputs[2].tensor() : nullptr;
  Tensor y(ElementType::Float, shape);
  y.assign(ops::convolve(node, inputs[0].tensor(), inputs[1].tensor(), bias, shape));
  return y;
}

/// A real backend would hand the part to its device's compiler here.
static PartKernel compile_part(const Model& part, const BackendContext& context) {
  return [&part, &registry = context.registry()](std::span<const Datum> inputs) {
    const Graph& graph = part.graph();
    ValueMap<Datum> values(part);
    for (const Value* weight : graph.initializers()) values[*weight] = weight->initializer()->load();
    for (size_t i = 0; i < inputs.size(); ++i) values[*graph.inputs()[i]] = inputs[i];
    const auto read = [&](std::span<const Value* const> wanted) {
      std::vector<Datum> data;
      for (const Value* value : wanted) data.push_back(value != nullptr ? values[*value] : Datum());
      return data;
    };
    for (const Node* node : graph.nodes()) {
      const std::vector<Datum> operands = read(node->inputs());
      values[*node->output(0)] = node->op_type() == "Relu"
                                     ? run_relu(operands[0].tensor())
                                     : run_conv({*node, *registry.find_operator(*node)}, operands);
    }
    return read(graph.outputs());
  };
}

ONNXRAY_PLUGIN("conv-backend", registry) {
  registry.backend("conv")
      .description("Conv and Relu, and `cpu` for the rest")
      .takes(is_supported)
      .compile(compile_part);
}
