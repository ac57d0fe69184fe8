#include "onnxray/tools/extract.h"

#include <algorithm>

#include "extract/selection.h"
#include "io/stale_names.h"
#include "onnxray/flow/walk.h"
#include "onnxray/pipeline.h"
#include "onnxray/registry.h"
#include "onnxray/rewrite/matching.h"

namespace onnxray {
namespace tools {
namespace {

/// Edits a clone of the whole, in which each name stands for what it does there.
class Cutter {
 public:
  Cutter(const Model& whole, const Selection& selection, const ShapeInference& shapes, const ShapeInference& proved)
      : whole_(whole),
        selection_(selection),
        shapes_(shapes),
        proved_(proved),
        part_(whole.clone()),
        graph_(part_.graph()) {}

  Extraction cut() && {
    shapes_.inputs().declare(part_);
    while (!graph_.outputs().empty()) graph_.remove_output(graph_.outputs().size() - 1);
    add_inputs();
    for (const Value* value : selection_.constants) {
      replace(*value, [&]() -> Value& { return graph_.add_initializer(value->name(), proved_[*value].content); });
    }
    for (const Value* output : selection_.outputs) graph_.add_output(output->name(), shapes_.declaration(*output));
    remove_the_rest();
    // Before IR version 4, an initializer must be an input too.
    if (part_.ir_version() < 4 && !selection_.constants.empty()) graph_.fix_initializers();
    if (io::mark_as_rewritten(part_)) warnings_.push_back({"", "training_info is left out: it is about the whole"});
    return {std::move(part_), std::move(warnings_)};
  }

 private:
  /// Those of the whole stay as they are, with their descriptions, as long as their order is the one asked for.
  void add_inputs() {
    const auto own = whole_.graph().inputs();
    auto later = own.begin();
    for (const Value* input : selection_.inputs) {
      if (!selection_.is_read[*input])
        warnings_.push_back({"input " + in_quotes(input->name()), "no output of the part depends on it"});
      later = input->is_fixed_initializer() ? own.end() : std::find(later, own.end(), input);
      if (later != own.end()) continue;
      replace(*input, [&]() -> Value& { return graph_.add_input(input->name(), input_type(*input)); });
      if (input->initializer() && !input->is_fixed_initializer())
        graph_.add_initializer(input->name(), input->initializer());
    }
  }

  Type input_type(const Value& value) {
    Type type = shapes_.declaration(value);
    if (type.kind == Type::Kind::Unknown || (type.is_tensor() && type.element_type == ElementType::Unknown)) {
      throw Error("the type of " + in_quotes(value.name()) + " is unknown, so it cannot be an input")
          .with_note("`onnxray why` says where it was lost");
    }
    if (type.is_tensor() && !type.shape)
      warnings_.push_back({"input " + in_quotes(value.name()), "its rank is not proved, so it has no shape"});
    return type;
  }

  /// Has `make` define another value of that name, which all its readers then read.
  template <class Make> void replace(const Value& value, const Make& make) {
    Value& old = part_.edit(*graph_.find(value.name()));
    old.rename(part_.fresh_name(value.name()));
    const Value& successor = make();
    old.replace_uses_with(successor);
    if (!old.is_output()) return;
    for (const Graph* inner : part_.graphs()) {
      for (size_t i = 0; i < inner->outputs().size(); ++i) {
        if (inner->outputs()[i] == &old) part_.edit(*inner).set_output(i, successor);
      }
    }
  }

  void remove_the_rest() {
    for (const Node* node : std::vector(graph_.nodes().rbegin(), graph_.nodes().rend())) {
      if (!selection_.is_kept[*node]) graph_.remove(*node);
    }
    ValueMap<bool> is_asked_for(part_);
    for (const Value* input : selection_.inputs) is_asked_for[*graph_.find(input->name())] = true;
    std::vector<const Value*> unused;
    for_each_defined(graph_, [&](const Value& value) {
      if (value.producer() == nullptr && !value.is_used() && !is_asked_for[value]) unused.push_back(&value);
    });
    for (const Value* value : unused) graph_.remove(*value);
  }

  const Model& whole_;
  const Selection& selection_;
  const ShapeInference& shapes_;
  const ShapeInference& proved_;
  Model part_;
  Graph& graph_;
  std::vector<Diagnostic> warnings_;
};

/// For the part, which has what was stated in its inputs and its record.
AnalysisSettings without_statements(const AnalysisSettings& settings) { return {.options = settings.options}; }

/// The part takes more than the whole would give it, so what it declares must be proved for the part itself.
void declare_anew(const Registry& registry, Model& part, InferenceOptions options) {
  if (options.declared_shapes == InferenceOptions::DeclaredShapes::Error)
    options.declared_shapes = InferenceOptions::DeclaredShapes::Replace;
  ShapeInference shapes(registry, part, std::move(options));
  shapes.infer_model();
  shapes.declare(
      part, [](const Value& value) { return value.is_output() || value.declared_type().kind != Type::Kind::Unknown; });
}

}  // namespace

Extraction extract(const Registry& registry, const Model& model, const Boundary& boundary,
                   const AnalysisSettings& settings) {
  ShapeInference shapes(registry, model, inference_options(settings));
  shapes.infer_model();
  const ShapeInference proved = shapes.strict();
  const Selection selection = select_part(model, boundary, proved);
  if (selection.outputs.empty()) throw Error("the model has no outputs, so the part needs values to cut to");
  Extraction part = Cutter(model, selection, shapes, proved).cut();
  if (rewrites::refers_to_its_graph(part.model))
    throw Error("the part has a Gradient, which refers to values of the whole by name");

  // The inputs' shapes and the constants rest on these, so they hold for good.
  const Assumptions stated = {shapes.assumptions().dims, shapes.assumptions().values};
  record_annotated_assumptions(part.model, stated);
  record_prepared_assumptions(part.model, stated);
  // This drops the functions that the part does not call, and the annotations of the whole.
  std::vector<std::string> tidying;
  if (registry.find_rewrite("remove_dead") != nullptr) tidying.emplace_back("remove_dead");
  rewrite_model(registry, part.model, tidying, without_statements(settings));
  declare_anew(registry, part.model, inference_options(without_statements(settings)));
  part.warnings.insert(part.warnings.begin(), shapes.warnings().begin(), shapes.warnings().end());
  return part;
}

}  // namespace tools

Pipeline::Extracted Pipeline::extract(const Registry& registry, const Model& model) const {
  Extracted part{tools::extract(registry, model, boundary, settings)};
  Pipeline rest = *this;
  rest.settings = tools::without_statements(settings);
  RewriteReport report;
  if (const std::vector<std::string> names = rewrites(registry); !names.empty())
    report = rewrite_model(registry, part.model, names, rest.settings);
  if (passes && !passes->empty()) rest.analyze(registry, part.model).annotate(part.model);
  report.warnings.insert(report.warnings.begin(), part.warnings.begin(), part.warnings.end());
  part.warnings = report.warnings;
  part.failures = rest.failures_of_prepared(registry, part.model, report);
  return part;
}

}  // namespace onnxray
