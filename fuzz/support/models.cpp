#include "support/models.h"

#include "onnxray/results/cost.h"
#include "onnxray/text.h"
#include "support/harness.h"

namespace onnxray::fuzz {
namespace {

AnalysisSettings lenient_settings() { return {.options = {{"shape", {{"unknown_operators", "warn"}}}}}; }

void present(const AnalysisResult& result, const Model& model) {
  Json json = Json::object();
  result.model_json(json);
  static_cast<void>(result.summary());
  for (const Node* node : model.graph().nodes()) static_cast<void>(result.describe(*node));
}

}  // namespace

Model model_or_sample(std::string_view bytes) {
  static const Model sample = parse_model(R"(
    sample (float[n, 2] X, bool C) => (Y) <float[2, 2] W = {1, 2, 3, 4}, float[2] B = {5, 6}, float K = {2},
                                           int64[3] S = {0, 1, -1}> {
      m = MatMul(X, W)
      a = Add(m, B)
      r = LeakyRelu <alpha = 0.5> (a)
      p = Pow(r, K)
      s = Reshape(p, S)
      t = Transpose <perm = [0, 2, 1]> (s)
      Y = If(C) <then_branch = yes () => (u) { u = Relu(t) }, else_branch = no () => (v) { v = Clip(t, , K) }>
    })");
  return bytes.empty() ? sample.clone() : Model::from_bytes(bytes);
}

void analyze_fully(const Registry& registry, Model& model) {
  Analyses analyses(registry, model, lenient_settings());
  analyses.get("shape");
  for (const Analysis* analysis : registry.analyses()) accepts([&] { present(analyses.get(analysis->name), model); });
  accepts([&] { static_cast<void>(analyses.get<Cost>().json()); });
  analyses.annotate(model);
}

Model prepared(const Registry& registry, const Model& model, const Retargeting& goal, bool simplifies) {
  Pipeline pipeline{.settings = lenient_settings()};
  if (!simplifies) pipeline.passes.emplace();
  pipeline.retarget(goal);
  Model copy = model.clone();
  pipeline.prepare(registry, copy);
  return copy;
}

void expect_readable(const Model& model) {
  const std::string bytes = model.to_bytes();
  try {
    Model::from_bytes(bytes);
  } catch (const Error& error) {
    report_finding(std::string("a model that was written cannot be read: ") + error.what());
  }
}

}  // namespace onnxray::fuzz
