// An analysis: the values that the content of one input can reach, through If, Loop, Scan and calls.

#include <onnxray/flow/dataflow.h>
#include <onnxray/plugin.h>

using namespace onnxray;

static bool is_secret(const Value& value, AnalysisContext& context) {
  return is_model_input(value) && value.name() == context.option<std::string>("input");
}

/// Shape and its like do not read the elements. A size that depends on them is taken to be no secret.
static void pass_on(Flow<bool>& flow) {
  const Operator* definition = flow.definition();
  for (size_t i = 0; i < flow.node().inputs().size(); ++i) {
    if (definition == nullptr || !definition->shape_only_inputs.contains(i)) flow.set_outputs(flow.input(i));
  }
}

ONNXRAY_PLUGIN("taint", registry) {
  registry.forward<bool>("taint")
      .description("The values that an input's content can reach")
      .option("input", "secret", "The input to follow")
      .join(std::logical_or{})
      .with_control_edges()
      .seed(is_secret)
      .transfer(pass_on)
      .annotation_key("example.taint");
}
