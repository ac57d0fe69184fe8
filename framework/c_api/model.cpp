#include "handles.h"
#include "onnxray/model_files.h"

using namespace onnxray;
using namespace onnxray::c_api;

namespace {

std::unique_ptr<onnxray_model> model_handle(Model model, std::string path, const std::vector<Diagnostic>& warnings) {
  std::vector<std::string> inputs;
  for (const Value* input : model.graph().inputs()) {
    if (!input->initializer()) inputs.push_back(input->name());
  }
  std::vector<std::string> outputs;
  for (const Value* output : model.graph().outputs()) outputs.push_back(output != nullptr ? output->name() : "");
  return std::make_unique<onnxray_model>(onnxray_model{std::make_shared<const Model>(std::move(model)), std::move(path),
                                                       StringList(std::move(inputs)), StringList(std::move(outputs)),
                                                       StringList::of(warnings)});
}

std::unique_ptr<onnxray_model> loaded_handle(const Pipeline& pipeline, Model model, std::string path) {
  if (pipeline.constant_weights) model.graph().fix_initializers();
  const std::vector<Diagnostic> warnings = model.warnings();
  return model_handle(std::move(model), std::move(path), warnings);
}

}  // namespace

const Model& onnxray_model::intact() const {
  check_files(*model);
  return *model;
}

onnxray_error* onnxray_model_load(const onnxray_context* context, const char* path, onnxray_model** model) {
  return give_handle(__func__, model, [&] {
    const Pipeline& pipeline = checked(context, "context")->loaded_pipeline;
    const std::string file = checked(path, "path");
    return loaded_handle(pipeline, Model::load(file, pipeline.limits), file);
  });
}

onnxray_error* onnxray_model_from_bytes(const onnxray_context* context, const void* bytes, size_t size,
                                        onnxray_model** model) {
  return give_handle(__func__, model, [&] {
    const Pipeline& pipeline = checked(context, "context")->loaded_pipeline;
    const std::string_view content = checked_text({static_cast<const char*>(bytes), size}, "bytes");
    return loaded_handle(pipeline, Model::from_bytes(content, pipeline.limits), "");
  });
}

void onnxray_model_free(onnxray_model* model) { delete model; }

onnxray_error* onnxray_model_save(const onnxray_model* model, const char* path) {
  return guarded(__func__, [&] { checked(model, "model")->model->save(checked(path, "path")); });
}

onnxray_error* onnxray_model_inputs(const onnxray_model* model, onnxray_strings* names) {
  return guarded(__func__, [&] { *checked(names, "names") = checked(model, "model")->inputs.view(); });
}

onnxray_error* onnxray_model_outputs(const onnxray_model* model, onnxray_strings* names) {
  return guarded(__func__, [&] { *checked(names, "names") = checked(model, "model")->outputs.view(); });
}

onnxray_error* onnxray_model_warnings(const onnxray_model* model, onnxray_strings* warnings) {
  return guarded(__func__, [&] { *checked(warnings, "warnings") = checked(model, "model")->warnings.view(); });
}

onnxray_error* onnxray_annotate(const onnxray_context* context, const onnxray_model* model, onnxray_model** annotated) {
  return give_handle(__func__, annotated, [&] {
    const Pipeline pipeline = checked(context, "context")->pipeline();
    Model copy = checked(model, "model")->intact().clone();
    const Analyses analyses = pipeline.analyze(*context->registry, copy);
    pass_gate(pipeline.gate.failures(analyses));
    analyses.annotate(copy);
    return model_handle(copy.clone(), model->path, analyses.warnings());
  });
}

onnxray_error* onnxray_prepare(const onnxray_context* context, const onnxray_model* model, onnxray_model** prepared) {
  return give_handle(__func__, prepared, [&] {
    const Pipeline pipeline = checked(context, "context")->pipeline();
    Model copy = checked(model, "model")->intact().clone();
    const RewriteReport report = pipeline.prepare(*context->registry, copy);
    pass_gate(pipeline.failures_of_prepared(*context->registry, copy, report));
    return model_handle(std::move(copy), model->path, report.warnings);
  });
}
