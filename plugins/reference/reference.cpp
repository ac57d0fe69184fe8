// The `reference` backend: every node by its operator's own kernel, on one thread.

#include "onnxray/execution/engine.h"
#include "onnxray/plugin.h"

namespace onnxray::execution {
namespace {

/// Runs every node of the file as it stands, each output in memory of its own.
class PlainExecutable final : public Executable {
 public:
  explicit PlainExecutable(BackendContext& context)
      : graph_(context.model().graph()), interpreter_(context.registry(), context.model()) {
    std::vector<Diagnostic> refusals;
    for (const Node* node : graph_.nodes()) interpreter_.check(*node, refusals);
    for (Diagnostic& refusal : refusals) context.refuse(std::move(refusal));
  }

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    if (observer != nullptr) observer->begin(graph_.nodes().size());
    std::vector<Datum> results = interpreter_.run({inputs.begin(), inputs.end()}, observer);
    for (Datum& result : results) result = result.clone();
    return results;
  }

 private:
  const Graph& graph_;
  Interpreter interpreter_;
};

std::unique_ptr<Executable> load_reference(BackendContext& context) {
  if (!context.option<bool>("analyze")) return std::make_unique<PlainExecutable>(context);
  return load(context, {.engine = [](const Program&) { return std::make_unique<Engine>(); }});
}

}  // namespace
}  // namespace onnxray::execution

ONNXRAY_PLUGIN("reference", registry) {
  registry.backend("reference")
      .description("Each operator's own plain kernel, on one CPU thread")
      .option("analyze", true, "Run from the proved shapes and the memory plan, and not every node as it stands")
      .supports([](const onnxray::Operator& definition) {
        return definition.kernel ? std::optional<std::string>("") : std::nullopt;
      })
      .load(onnxray::execution::load_reference);
}
