#include "inference/engine.h"
#include "inference/requirements.h"

namespace onnxray {

ShapeInference::ShapeInference(const Registry& registry, const Model& model, InferenceOptions options)
    : engine_(std::make_unique<inference::Engine>(registry, model, std::move(options))) {}
ShapeInference::ShapeInference(ShapeInference&& other) noexcept = default;
ShapeInference& ShapeInference::operator=(ShapeInference&& other) noexcept = default;
ShapeInference::~ShapeInference() = default;

void ShapeInference::infer_model() { engine_->infer_model(); }

void ShapeInference::seed(const Value& value, Type type) { engine_->seed(value, std::move(type)); }

void ShapeInference::infer(const Node& node) { engine_->infer_main_node(node); }

const Inferred& ShapeInference::operator[](const Value& value) const { return (*engine_)[value]; }

const Facts& ShapeInference::facts(const Graph& graph) const { return engine_->facts(graph); }

const std::vector<std::pair<std::string, Interval>>& ShapeInference::input_dims() const {
  return engine_->assumptions().dims();
}

std::vector<std::string> ShapeInference::assumptions() const { return engine_->assumptions().texts(); }

std::vector<Requirement> ShapeInference::requirements() const {
  return inference::simplified_requirements(engine_->demands());
}

const std::vector<Diagnostic>& ShapeInference::warnings() const { return engine_->warnings(); }

Type ShapeInference::declaration(const Value& value) const { return engine_->declaration(value); }

const Loss* ShapeInference::origin(const Dim& symbol) const { return engine_->symbols().origin(symbol); }

const Loss* ShapeInference::loss(const Node& node) const { return engine_->loss(node); }

}  // namespace onnxray
