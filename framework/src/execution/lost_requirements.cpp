#include "execution/lost_requirements.h"

#include <algorithm>
#include <set>

namespace onnxray::execution {

LostRequirements::LostRequirements(const Registry& registry, Model model, AnalysisSettings settings)
    : model_(std::move(model)),
      analyses_(registry, model_, std::move(settings)),
      shapes_(analyses_.get<Shapes>()),
      input_sizes_(model_.graph(), shapes_) {}

std::unique_ptr<const LostRequirements> LostRequirements::find(Model model, AnalysisSettings settings,
                                                               const Program& rewritten) {
  auto original = std::make_unique<LostRequirements>(rewritten.registry(), std::move(model), std::move(settings));
  std::set<std::string> kept;
  for (const Requirement& each : rewritten.input_sizes().requirements()) kept.insert(each.condition.to_string());
  const auto is_kept = [&](const Requirement& each) { return kept.contains(each.condition.to_string()); };
  if (std::ranges::all_of(original->input_sizes_.requirements(), is_kept)) return nullptr;
  return original;
}

}  // namespace onnxray::execution
