#include "targets/model_view.h"

#include <algorithm>

#include "onnxray/flow/walk.h"

namespace onnxray::tools::targets {

ModelView::ModelView(const Profile& profile, Analyses& analyses)
    : profile(profile),
      registry(analyses.registry()),
      shapes(analyses.get<Shapes>()),
      now_(stages(analyses.model(), false)),
      once_bound_(stages(analyses.model(), true)) {}

Stages ModelView::stages(const Model& model, bool takes_names) const {
  const auto is_lacking = [&](const Node& node) {
    const bool is_inlined = profile.inlines_functions && node.graph().model().find_function(node) != nullptr;
    return !is_inlined && profile.find(node) == nullptr;
  };
  const auto is_pure = [&](const Node& node) {
    if (node.op_type() == "Constant" && node.domain().empty()) return true;
    return profile.folds_constants && !any_node_within(node, is_lacking) && is_deterministic(registry, node);
  };
  const auto knows_shape = [&](const Node& node, size_t input) {
    const std::optional<Shape>& shape = shapes.type(*node.input(input)).shape;
    const auto is_known = [&](const Dim& size) {
      return size.is_integer() || (takes_names && !size.is_unknown() && size.is_exact());
    };
    const bool has_result = node.output(0) != nullptr && shapes[*node.output(0)].content != nullptr;
    return has_result || (shape && std::ranges::all_of(*shape, is_known));
  };
  return {registry, model, {.is_pure = is_pure, .knows_shape = knows_shape}};
}

detail::Proved ModelView::is_constant(const Value& value) const {
  if (now_[value] != Stage::Data) return true;
  return once_bound_[value] != Stage::Data ? detail::Proved(detail::Unproved{.needs_sizes = true}) : false;
}

}  // namespace onnxray::tools::targets
