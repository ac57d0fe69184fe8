// An analysis: the multiply-adds of the main graph's MatMul, Gemm and Conv nodes, in terms of the input dimensions.

#include <onnxray/json.h>
#include <onnxray/plugin.h>
#include <onnxray/results/shapes.h>

using namespace onnxray;

/// Each element of the output is a sum of products. Nodes of other kinds count 0.
static Dim count_multiply_adds(const Node& node, const Shapes& shapes) {
  const std::string& op = node.op_type();
  if (!node.domain().empty() || !node.output(0) || (op != "MatMul" && op != "Gemm" && op != "Conv")) return 0;
  const auto& operand = shapes.type(*node.input(op == "Conv" ? 1 : 0)).shape;
  const auto& output = shapes.type(*node.output(0)).shape;
  if (!operand || !output) return Dim::unknown();
  if (op == "Conv") return product(*output) * product(std::span(*operand).subspan(1));
  const Attribute* transposed = node.find_attribute("transA");
  return product(*output) * (transposed && std::get<int64_t>(transposed->value) ? operand->front() : operand->back());
}

struct MultiplyAdds : AnalysisResult {
  NodeMap<Dim> counts;
  Dim total;

  [[nodiscard]] std::string describe(const Node& node) const override {
    return counts[node] == 0 ? "" : counts[node].to_string() + " multiply-adds";
  }
  [[nodiscard]] std::vector<std::string> summary() const override { return {total.to_string() + " in all"}; }
  void model_json(Json& object) const override { object.add("multiply_adds", total.to_string()); }
  void annotate(Model& model) const override {
    for (const Node* node : model.graph().nodes()) {
      if (counts[*node] != 0) model.edit(*node).metadata().set("example.multiply_adds", counts[*node].to_string());
    }
  }
};

ONNXRAY_PLUGIN("multiply-adds", registry) {
  registry.analysis("multiply_adds")
      .description("The multiply-adds of each MatMul, Gemm and Conv")
      .needs(Shapes::name)
      .annotation_keys({"example.multiply_adds"})
      .run([](AnalysisContext& context) {
        auto result = std::make_unique<MultiplyAdds>();
        result->counts = NodeMap<Dim>(context.model());
        for (const Node* node : context.model().graph().nodes()) {
          result->total += result->counts[*node] = count_multiply_adds(*node, context.get<Shapes>());
        }
        return result;
      });
}
