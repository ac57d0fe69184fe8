// The ONNX reader, all analyses with their output, the writer, the rewrites with one retargeting, extract and diff.

#include <chrono>

#include "onnxray/stop.h"
#include "onnxray/tools/diff.h"
#include "support/dice.h"
#include "support/harness.h"
#include "support/model_mutation.h"
#include "support/models.h"

namespace onnxray::fuzz {
namespace {

Retargeting some_goal(const Graph& graph, Dice& dice) {
  Retargeting goal{.ignore_discontinuities = dice.one_in(2)};
  const size_t kind = dice.below(5);
  if (kind == 0) goal.opset = 11 + dice.below(15);
  if (kind == 1) goal.target = dice.one_in(2) ? "wonnx" : "udon";
  if (kind == 2) goal.float16 = true;
  if (kind == 3 && !graph.inputs().empty())
    goal.free_axes[dice.pick(graph.inputs())->name() + ':' + std::to_string(dice.below(3))] = "freed";
  return goal;
}

tools::Boundary some_boundary(const Graph& graph, Dice& dice) {
  std::vector<std::string> names;
  for (const Node* node : graph.nodes()) {
    for (const Value* value : node->outputs()) {
      if (value != nullptr) names.push_back(value->name());
    }
  }
  tools::Boundary boundary;
  if (!names.empty() && dice.one_in(2)) boundary.from = {dice.pick(names)};
  if (!names.empty() && dice.one_in(2)) boundary.to = {dice.pick(names)};
  return boundary;
}

void compare(const Model& a, const Model& b) {
  // Without a proof both are run, and a model may rightly ask for an endless loop.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  const StopScope scope([&] { return std::chrono::steady_clock::now() > deadline; });
  try {
    static_cast<void>(tools::diff_models(standard_registry(), a, b).to_json(b));
  } catch (const Stopped&) {
    return;
  }
}

void analyze_and_rewrite(std::string_view bytes) {
  const Registry& registry = standard_registry();
  const Model model = Model::from_bytes(bytes);
  Model annotated = model.clone();
  analyze_fully(registry, annotated);
  expect_readable(annotated);
  Dice dice(std::hash<std::string_view>()(bytes));
  accepts([&] { expect_readable(tools::extract(registry, model, some_boundary(model.graph(), dice)).model); });
  const Model rewritten = prepared(registry, model, some_goal(model.graph(), dice), true);
  expect_readable(rewritten);
  compare(model, rewritten);
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const size_t edited = seed % 2 == 0 ? onnxray::fuzz::mutate_model(data, size, max_size, seed) : 0;
  return edited != 0 ? edited : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry().load_backend("reference");  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { analyze_and_rewrite(as_text(data, size)); });
  return 0;
}
