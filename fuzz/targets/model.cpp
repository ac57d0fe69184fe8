// The ONNX reader, all analyses with their output, the writer, and the rewrites.

#include "onnxray/json.h"
#include "onnxray/rewrite.h"
#include "support/harness.h"
#include "support/model_mutation.h"

namespace onnxray::fuzz {
namespace {

void present(const AnalysisResult& result, const Model& model) {
  Json json = Json::object();
  result.model_json(json);
  static_cast<void>(result.summary());
  for (const Node* node : model.graph().nodes()) static_cast<void>(result.describe(*node));
}

void expect_readable(const Model& model) {
  const std::string bytes = model.to_bytes();
  try {
    Model::from_bytes(bytes);
  } catch (const Error& error) {
    report_finding(std::string("a model that was written cannot be read: ") + error.what());
  }
}

void analyze_and_rewrite(std::string_view bytes) {
  const Registry& registry = standard_registry();
  const AnalysisSettings settings{.options = {{"shape", {{"unknown_operators", "warn"}}}}};
  Model model = Model::from_bytes(bytes);
  Model rewritten = model.clone();
  Analyses analyses(registry, model, settings);
  analyses.get("shape");
  for (const Analysis* analysis : registry.analyses()) accepts([&] { present(analyses.get(analysis->name), model); });
  analyses.annotate(model);
  expect_readable(model);
  rewrite_model(registry, rewritten, default_rewrites(registry), settings);
  expect_readable(rewritten);
}

}  // namespace
}  // namespace onnxray::fuzz

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const size_t edited = seed % 2 == 0 ? onnxray::fuzz::mutate_model(data, size, max_size, seed) : 0;
  return edited != 0 ? edited : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  onnxray::fuzz::standard_registry();  // libFuzzer must meet all libraries before it starts
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace onnxray::fuzz;
  accepts([&] { analyze_and_rewrite(as_text(data, size)); });
  return 0;
}
