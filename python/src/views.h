#pragma once

// The parts of a model as an analysis or rewrite in Python sees them. Python may keep one for longer than it holds.

#include "callbacks.h"
#include "onnxray/rewrite.h"

namespace onnxray::python {

/// One call of a pass. It has one context, and none once the call is over.
struct Pass {
  AnalysisContext* analysis = nullptr;
  const RewriteContext* rewrite = nullptr;

  /// These throw Error once the call is over.
  [[nodiscard]] const Registry& registry() const;
  [[nodiscard]] const Model& model() const;
  [[nodiscard]] const Inferred& inferred(const Value& value) const;
  [[nodiscard]] const Facts& facts(const Graph& graph) const;
};

/// Opens a pass for as long as it lives.
struct OpenPass {
  explicit OpenPass(Pass contexts) : pass(std::make_shared<Pass>(contexts)) {}
  OpenPass(const OpenPass&) = delete;
  OpenPass& operator=(const OpenPass&) = delete;
  ~OpenPass() { *pass = {}; }

  std::shared_ptr<Pass> pass;
};

template <class Part> struct View {
  std::shared_ptr<Pass> pass;
  const Part* part;

  const Part& operator*() const {
    static_cast<void>(pass->model());
    return *part;
  }
  const Part* operator->() const { return &**this; }
  /// The part, for use in `other`. Throws Error if it is of another pass.
  [[nodiscard]] const Part& in(const Pass& other) const {
    if (&pass->model() != &other.model()) throw Error("that is a part of another model");
    return *part;
  }
};

/// None for null.
template <class Part> nb::object view_of(const std::shared_ptr<Pass>& pass, const Part* part) {
  return part != nullptr ? nb::cast(View<Part>{pass, part}) : nb::none();
}

template <class Parts> nb::tuple views_of(const std::shared_ptr<Pass>& pass, const Parts& parts) {
  nb::list views;
  for (const auto* part : parts) views.append(view_of(pass, part));
  return nb::tuple(views);
}

/// The value of each declared option, as `Context::option` gives it.
template <class Context> nb::dict options_of(const Context& context, const std::vector<OptionSpec>& specs) {
  nb::dict options;
  for (const OptionSpec& spec : specs) {
    std::visit(
        [&]<class T>(const T& /*kind*/) { options[to_python(spec.name)] = context.template option<T>(spec.name); },
        spec.fallback);
  }
  return options;
}

void bind_views(nb::module_& module);
void bind_analysis_call(nb::module_& module);
void bind_rewrite_call(nb::module_& module);

}  // namespace onnxray::python
