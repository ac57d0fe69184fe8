#include <deque>
#include <mutex>

#include "handles.h"
#include "onnxray/lookup.h"
#include "onnxray/results/shapes.h"
#include "onnxray/tools/describe.h"
#include "onnxray/tools/results_json.h"

using namespace onnxray;
using namespace onnxray::c_api;

namespace onnxray::c_api {

/// What an onnxray_type points into.
class LentType {
 public:
  explicit LentType(const Type& type) : type_(type), text_(type.to_string()), dims_(dim_texts(shape())) {
    for (const Dim& dim : shape()) sizes_.push_back(dim.is_integer() ? dim.integer() : -1);
  }

  [[nodiscard]] onnxray_type view() const {
    return {lent(text_), type_.is_tensor() ? static_cast<int32_t>(type_.element_type) : 0,
            has_rank() ? static_cast<int32_t>(sizes_.size()) : -1, sizes_.data(), dims_.view().items};
  }

 private:
  static std::vector<std::string> dim_texts(std::span<const Dim> shape) {
    std::vector<std::string> texts;
    for (const Dim& dim : shape) texts.push_back(dim.to_string());
    return texts;
  }
  [[nodiscard]] bool has_rank() const { return type_.is_tensor() && type_.shape; }
  [[nodiscard]] std::span<const Dim> shape() const { return has_rank() ? *type_.shape : std::span<const Dim>(); }

  Type type_;
  std::string text_;
  StringList dims_;
  std::vector<int64_t> sizes_;
};

/// What the onnxray_requirements point into.
struct LentRequirements {
  explicit LentRequirements(const std::vector<Requirement>& requirements) {
    const auto kept = [&](std::string text) { return lent(texts.emplace_back(std::move(text))); };
    for (const Requirement& required : requirements)
      items.push_back({kept(required.condition.to_string()), kept(required.node->place()), kept(required.reason)});
  }

  std::deque<std::string> texts;
  std::vector<onnxray_requirement> items;
};

}  // namespace onnxray::c_api

namespace {

const Shapes& inferred_shapes(const Analyses& analyses) {
  const auto* shapes = tools::computed<Shapes>(analyses);
  if (shapes == nullptr) throw Error("no shapes were inferred: the pipeline lacks the pass \"shape\"");
  return *shapes;
}

}  // namespace

struct onnxray_analysis {
  onnxray_analysis(const onnxray_context& context, const onnxray_model& analyzed)
      : registry(context.registry),
        model(analyzed.model),
        path(analyzed.path),
        analyses(context.pipeline().analyze(*registry, analyzed.intact())),
        warnings(StringList::of(analyses.warnings())) {
    pass_gate(context.loaded_pipeline.gate.failures(analyses));
  }

  std::shared_ptr<const Registry> registry;
  std::shared_ptr<const Model> model;
  std::string path;
  Analyses analyses;
  StringList warnings;

  // Made on the first request.
  mutable std::mutex mutex;
  mutable std::map<const Value*, LentType> types;
  mutable std::optional<LentRequirements> requirements;
  mutable std::optional<std::string> json;
};

onnxray_error* onnxray_analyze(const onnxray_context* context, const onnxray_model* model,
                               onnxray_analysis** analysis) {
  return give_handle(__func__, analysis, [&] {
    return std::make_unique<onnxray_analysis>(*checked(context, "context"), *checked(model, "model"));
  });
}

void onnxray_analysis_free(onnxray_analysis* analysis) { delete analysis; }

onnxray_error* onnxray_analysis_type(const onnxray_analysis* analysis, onnxray_string value, onnxray_type* type) {
  return guarded(__func__, [&] {
    const std::lock_guard lock(checked(analysis, "analysis")->mutex);
    const Value& found = main_value_named(*analysis->model, std::string(checked_text(value, "value")));
    const Type& inferred = inferred_shapes(analysis->analyses).type(found);
    *checked(type, "type") = analysis->types.try_emplace(&found, inferred).first->second.view();
  });
}

onnxray_error* onnxray_analysis_requirements(const onnxray_analysis* analysis, const onnxray_requirement** requirements,
                                             size_t* count) {
  return guarded(__func__, [&] {
    const std::lock_guard lock(checked(analysis, "analysis")->mutex);
    if (!analysis->requirements)
      analysis->requirements.emplace(inferred_shapes(analysis->analyses).inference().requirements());
    *checked(requirements, "requirements") = analysis->requirements->items.data();
    *checked(count, "count") = analysis->requirements->items.size();
  });
}

onnxray_error* onnxray_analysis_warnings(const onnxray_analysis* analysis, onnxray_strings* warnings) {
  return guarded(__func__, [&] { *checked(warnings, "warnings") = checked(analysis, "analysis")->warnings.view(); });
}

onnxray_error* onnxray_analysis_json(const onnxray_analysis* analysis, onnxray_string* json) {
  return guarded(__func__, [&] {
    const std::lock_guard lock(checked(analysis, "analysis")->mutex);
    if (!analysis->json) {
      analysis->json =
          tools::analyses_json(analysis->analyses, analysis->path).add("failures", Json::array()).to_string();
    }
    *checked(json, "json") = lent(*analysis->json);
  });
}
