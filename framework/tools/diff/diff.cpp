#include "onnxray/tools/diff.h"

#include <algorithm>

#include "diff/samples.h"
#include "onnxray/model_files.h"
#include "onnxray/tools/results_json.h"

namespace onnxray::tools {
namespace {

ModelDiff from_proof(const Pairing& pairing, const Proof& proof) {
  ModelDiff result{.verdict = proof.obstacles.empty() ? ModelDiff::Verdict::Equal : ModelDiff::Verdict::Close,
                   .interface_changes = pairing.changes,
                   .is_up_to_rounding = proof.obstacles.empty() && proof.is_up_to_rounding,
                   .assumes = proof.assumptions.texts(),
                   .unproved = proof.obstacles,
                   .nodes = NodeMap<Likeness>(pairing.b)};
  for (const Node* node : pairing.b.graph().nodes()) {
    const Value* twin = nullptr;
    const auto has_twin = [&](const Value* output) {
      if (output != nullptr && twin == nullptr) twin = proof.twins[*output];
      return output == nullptr || proof.twins[*output] != nullptr || !output->is_used();
    };
    if (std::ranges::all_of(node->outputs(), has_twin) && twin != nullptr)
      result.nodes[*node] = {Likeness::Status::Equal, twin};
  }
  for (const auto& [old, now] : pairing.outputs) {
    const bool is_proved = proof.equal_outputs.contains({old, now});
    result.outputs.emplace_back(now, is_proved ? Likeness{Likeness::Status::Equal, old} : Likeness());
  }
  return result;
}

/// The pairing's models are clones.
void point_into_originals(ModelDiff& result, const Model& a, const Model& b) {
  const auto to_a = [&](Likeness& likeness) {
    if (likeness.counterpart != nullptr) likeness.counterpart = a.graph().find(likeness.counterpart->name());
  };
  for (const Node* node : b.graph().nodes()) to_a(result.nodes[*node]);
  for (auto& [output, likeness] : result.outputs) {
    output = b.graph().find(output->name());
    to_a(likeness);
  }
  for (const Node*& node : result.ranking) node = b.graph().nodes()[node->index()];
  if (result.node != nullptr) result.node = b.graph().nodes()[result.node->index()];
}

Json with_likeness(Json object, const Likeness& likeness) {
  object.add("status", name_of(likeness.status));
  if (likeness.counterpart != nullptr) object.add("counterpart", likeness.counterpart->name());
  if (likeness.error) object.add("error", *likeness.error);
  if (likeness.added_error) object.add("added_error", *likeness.added_error);
  return object;
}

}  // namespace

std::string_view name_of(ModelDiff::Verdict verdict) {
  constexpr std::string_view names[] = {"equal", "close", "differs"};
  return names[static_cast<size_t>(verdict)];
}

std::string_view name_of(Likeness::Status status) {
  constexpr std::string_view names[] = {"unmatched", "equal", "close", "differs"};
  return names[static_cast<size_t>(status)];
}

Json ModelDiff::to_json(const Model& b) const {
  Json object = Json::object().add("verdict", name_of(verdict));
  if (node != nullptr) object.add("node", node->index_in_file());
  if (difference) object.add("difference", diagnostic_json(*difference));
  object.add("interface", diagnostics_json(interface_changes)).add("up_to_rounding", is_up_to_rounding);
  object.add("assumes", assumes).add("unproved", diagnostics_json(unproved)).add("runs", runs);
  Json list = Json::array();
  for (const auto& [output, likeness] : outputs)
    list.push(with_likeness(Json::object().add("name", output->name()), likeness));
  object.add("outputs", std::exchange(list, Json::array()));
  for (const Node* one : ranking) list.push(one->index_in_file());
  object.add("ranking", std::exchange(list, Json::array()));
  std::vector<const Node*> in_file(b.graph().nodes().begin(), b.graph().nodes().end());
  std::ranges::stable_sort(in_file, {}, &Node::index_in_file);
  for (const Node* one : in_file)
    list.push(with_likeness(Json::object().add("node", one->index_in_file()), nodes[*one]));
  return std::move(object.add("nodes", std::move(list)).add("warnings", diagnostics_json(warnings)));
}

ModelDiff diff_models(const Registry& registry, const Model& a, const Model& b, const DiffOptions& options) {
  if (!(options.tolerance >= 0)) throw Error("the tolerance cannot be negative");
  const Pairing pairing(a, b, options.settings);
  const Proof proof = prove_equal(registry, pairing);
  ModelDiff result = from_proof(pairing, proof);
  if (!proof.obstacles.empty()) compare_on_samples(registry, pairing, proof, options, result);
  if (!result.difference) result.difference = pairing.lost_output;
  if (result.difference) result.verdict = ModelDiff::Verdict::Differs;
  check_files(a);
  check_files(b);
  point_into_originals(result, a, b);
  return result;
}

}  // namespace onnxray::tools
