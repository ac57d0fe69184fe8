#include "onnxray/tools/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "onnxray/flow/walk.h"
#include "onnxray/stop.h"
#include "targets/node_check.h"

namespace onnxray::tools {
namespace targets {
namespace {

std::string installed_folder() { return library_folder() + "/targets"; }

std::vector<Diagnostic> version_refusals(const Profile& profile, const Model& model) {
  std::vector<Diagnostic> refusals;
  if (const auto& newest = profile.newest_ir_version; newest && model.ir_version() > newest->content) {
    refusals.push_back({"", fmt::format("the model has IR version {}, and the target takes up to {}{}",
                                        model.ir_version(), newest->content, citation(newest->place))});
  }
  for (const auto& [domain, opset] : model.opsets()) {
    const auto allowed = profile.opsets.find(domain);
    if (allowed == profile.opsets.end() || allowed->second.content.contains(opset)) continue;
    refusals.push_back({"", fmt::format("the model has opset {} of {}, and the target takes {}{}", opset,
                                        domain.empty() ? "ai.onnx" : printable(domain),
                                        opsets_text(allowed->second.content), citation(allowed->second.place))});
  }
  return refusals;
}

/// `calls` names the calls that the graph is in.
void add_refusals(const ModelView& view, const Graph& graph, const std::string& calls, Analyses& analyses,
                  std::vector<Target::Refusal>& refusals) {
  for (const Node* node : graph.nodes()) {
    check_stop();
    if (const std::vector<Shortfall> found = shortfalls_of(view, *node); !found.empty()) {
      Diagnostic refusal{node->place() + calls, found[0].message};
      for (const Shortfall& further : std::span(found).subspan(1)) refusal.notes.push_back(further.message);
      if (found[0].is_refuted || view.shapes.inference().may_run(graph)) {
        refusals.push_back({node, std::move(refusal)});
      } else {
        refusal.message = "in a branch that never runs, " + refusal.message;
        analyses.warn(std::move(refusal));
      }
    }
    const bool is_call = graph.model().find_function(*node) != nullptr;
    if (is_call && view.profile.find(*node) != nullptr) continue;
    for (const Graph* region : regions_of(*node))
      add_refusals(view, *region, is_call ? " in the body of " + node->place() + calls : calls, analyses, refusals);
  }
}

}  // namespace

std::string profile_path(const std::string& name_or_path, const std::string& folder) {
  if (Target::is_installed(name_or_path)) return installed_folder() + "/" + name_or_path + ".yaml";
  const std::filesystem::path path = std::filesystem::path(folder) / name_or_path;
  std::error_code unknown;
  if (name_or_path.find_first_of("./") != std::string::npos || std::filesystem::is_regular_file(path, unknown))
    return path.string();
  const std::vector<std::string> names = Target::installed_names();
  throw Error({"",
               "there is no target " + in_quotes(name_or_path) + did_you_mean(name_or_path, names),
               {names.empty() ? "no profiles are installed in " + installed_folder()
                              : fmt::format("a target is a YAML file, or one of: {}", fmt::join(names, ", "))}});
}

}  // namespace targets

Target Target::load(const std::string& name_or_path) {
  return Target(std::make_shared<targets::Profile>(targets::read_profile(targets::profile_path(name_or_path, ""))));
}

bool Target::is_installed(std::string_view name) { return std::ranges::count(installed_names(), name) != 0; }

std::vector<std::string> Target::installed_names() {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& file : std::filesystem::directory_iterator(targets::installed_folder(), absent)) {
    if (file.path().extension() == ".yaml") names.push_back(file.path().stem().string());
  }
  std::ranges::sort(names);
  return names;
}

const std::string& Target::name() const { return profile_->name; }

std::vector<Diagnostic> Target::refusals(Analyses& analyses) const {
  std::vector<Diagnostic> found;
  for (auto& refusal : refusals_with_nodes(analyses)) found.push_back(std::move(refusal.diagnostic));
  return found;
}

std::vector<Target::Refusal> Target::refusals_with_nodes(Analyses& analyses) const {
  const Model& model = analyses.model();
  targets::check_names(*profile_, analyses.registry());
  std::vector<Refusal> found;
  for (Diagnostic& refusal : targets::version_refusals(*profile_, model))
    found.push_back({nullptr, std::move(refusal)});
  targets::add_refusals(targets::ModelView(*profile_, analyses), model.graph(), "", analyses, found);
  return found;
}

OpsetRange Target::opsets(std::string_view domain) const {
  const auto found = profile_->opsets.find(domain);
  return found != profile_->opsets.end() ? found->second.content : OpsetRange();
}

std::optional<int64_t> Target::newest_ir_version() const {
  return profile_->newest_ir_version ? std::optional(profile_->newest_ir_version->content) : std::nullopt;
}

bool Target::has_operator(const Node& node, std::optional<int> opset) const {
  const targets::Entry* entry = profile_->find(node);
  const auto fits = [&](const targets::Form& form) { return !opset || form.opsets.content.contains(*opset); };
  return entry != nullptr && std::ranges::any_of(entry->forms, fits);
}

}  // namespace onnxray::tools
