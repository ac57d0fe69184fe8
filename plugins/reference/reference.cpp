// The `reference` backend: every node by its operator's own kernel, on one thread.

#include "onnxray/execution/block_pool.h"
#include "onnxray/execution/engine.h"
#include "onnxray/execution/host_step.h"
#include "onnxray/plugin.h"

namespace onnxray::execution {
namespace {

struct Pools {
  BlockPool arenas;
  BlockPool results;
};

class ReferenceRunner final : public Runner {
 public:
  ReferenceRunner(std::shared_ptr<const Schedule> schedule, const Pools& pools)
      : schedule_(std::move(schedule)), pools_(pools) {}

  [[nodiscard]] std::vector<Datum> run(std::span<const Datum> inputs, RunObserver* observer) const override {
    const Program& program = schedule_->program();
    const Graph& graph = program.model().graph();
    const ArenaLayout& layout = schedule_->layout();
    const std::shared_ptr<std::byte> arena = pools_.arenas.take(schedule_->arena_bytes());
    Frame live;
    for (size_t i = 0; i < inputs.size(); ++i) live[graph.inputs()[i]] = inputs[i];
    const auto read = [&](const Value* value) {
      if (value == nullptr) return Datum();
      return program.stage(*value) == Stage::Data ? live.at(value) : schedule_->known(*value);
    };

    if (observer != nullptr) observer->begin(layout.order().size());
    std::vector<Datum> operands;
    for (const Node* step : layout.order()) {
      for (const Value* operand : program.interpreter().operands(*step)) operands.push_back(read(operand));
      if (observer != nullptr) observer->start(*step);
      std::vector<Datum> outputs = run_on_host(*schedule_, *step, operands, arena.get(), observer);
      if (observer != nullptr) report_outputs(*observer, *step, outputs);
      operands.clear();
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (step->output(i) != nullptr) live[step->output(i)] = std::move(outputs[i]);
      }
      for (const Value* dead : layout.dead_after(*step)) live.erase(dead);
    }

    std::vector<Datum> results;
    for (const Value* output : graph.outputs()) results.push_back(pools_.results.copy(read(output)));
    return results;
  }

 private:
  std::shared_ptr<const Schedule> schedule_;
  const Pools& pools_;
};

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(size_t output_count, size_t callers)
      : pools_{{BlockPool::Use::Arenas, callers}, {BlockPool::Use::Results, output_count * callers}} {}

  [[nodiscard]] std::unique_ptr<Runner> specialize(std::shared_ptr<const Schedule> schedule) override {
    return std::make_unique<ReferenceRunner>(std::move(schedule), pools_);
  }

 private:
  Pools pools_;
};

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

std::unique_ptr<Engine> compile_reference(const Program& program, std::vector<Diagnostic>& refusals) {
  for (const Node* step : program.steps()) program.interpreter().check(*step, refusals);
  return std::make_unique<ReferenceEngine>(program.model().graph().outputs().size(), likely_callers());
}

std::unique_ptr<Executable> load_reference(BackendContext& context) {
  if (!context.option<bool>("analyze")) return std::make_unique<PlainExecutable>(context);
  return load(context, {.compile = compile_reference});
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
