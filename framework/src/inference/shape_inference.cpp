#include "inference/inferrer.h"
#include "inference/requirements.h"

namespace onnxray {

ShapeInference::ShapeInference(const Registry& registry, const Model& model, InferenceOptions options)
    : inferrer_(std::make_shared<inference::Inferrer>(registry, model, std::move(options))) {}
ShapeInference::ShapeInference(ShapeInference&& other) noexcept = default;
ShapeInference& ShapeInference::operator=(ShapeInference&& other) noexcept = default;
ShapeInference::~ShapeInference() = default;

void ShapeInference::infer_model() { inferrer_->infer_model(); }

void ShapeInference::seed(const Value& value, Type type) { inferrer_->seed(value, std::move(type)); }

void ShapeInference::infer(const Node& node) { inferrer_->infer_main_node(node); }

const Inferred& ShapeInference::operator[](const Value& value) const { return (*inferrer_)[value]; }

const Facts& ShapeInference::facts(const Graph& graph) const { return inferrer_->facts(graph); }

bool ShapeInference::may_run(const Graph& graph) const { return inferrer_->may_run(graph); }

bool ShapeInference::checks_data(const Node& node) const { return inferrer_->checks_data(node); }

ShapeInference ShapeInference::strict() const {
  std::shared_ptr<inference::Inferrer> stricter = inferrer_->strict();
  if (!stricter) stricter = inferrer_;
  return ShapeInference(std::move(stricter));
}

const InputSignature& ShapeInference::inputs() const { return inferrer_->inputs(); }

const std::vector<std::pair<std::string, Interval>>& ShapeInference::input_dims() const {
  return inferrer_->input_dims();
}

Assumptions ShapeInference::assumptions() const { return inferrer_->assumptions(); }

std::vector<Requirement> ShapeInference::requirements() const {
  return inference::simplified_requirements(inferrer_->demands());
}

std::span<const Requirement> ShapeInference::requirements(const Graph& subgraph) const {
  return inferrer_->demands(subgraph);
}

const std::vector<Diagnostic>& ShapeInference::warnings() const { return inferrer_->warnings(); }

Type ShapeInference::declaration(const Value& value) const { return inferrer_->declarations()[value]; }

void ShapeInference::declare(Model& model, const std::function<bool(const Value&)>& is_wanted) const {
  constexpr std::string_view unproved_key = "onnxray.declared_rank";
  const inference::Declarations& declarations = inferrer_->declarations();
  const auto declare_each = [&](std::span<const Value* const> values) {
    for (const Value* value : values) {
      if (value == nullptr || !is_wanted(*value)) continue;
      Value& edited = model.edit(*value);
      edited.declare_type(declarations[*value]);
      if (!value->is_output()) continue;
      edited.metadata().erase(unproved_key);
      if (declarations.has_declared_rank(*value)) edited.metadata().set(unproved_key, "1");
    }
  };
  declarations.spelled().inputs().declare(model);
  for (const Graph* graph : model.graphs()) {
    if (graph->parent() != nullptr) declare_each(graph->inputs());
    for (const Value* weight : graph->initializers()) {
      if (!weight->is_input()) declare_each({&weight, 1});
    }
    for (const Node* node : graph->nodes()) declare_each(node->outputs());
  }
  record_annotated_assumptions(model, declarations.spelled().assumptions());
}

const Loss* ShapeInference::origin(const Dim& symbol) const { return inferrer_->symbols().origin(symbol); }

const Loss* ShapeInference::loss(const Node& node) const { return inferrer_->loss(node); }

}  // namespace onnxray
