#include "precision/ranking.h"

#include <tuple>

namespace onnxray::analyses {
namespace {

bool is_minor(const Precision::Finding& finding) {
  using Kind = Precision::Finding::Kind;
  return finding.kind == Kind::PossibleOverflow ||
         (finding.kind == Kind::VanishingConstant && finding.lost < finding.total);
}

/// Larger is more pressing, among findings of one kind.
double urgency_of(const Precision::Finding& finding) {
  if (finding.kind == Precision::Finding::Kind::VanishingConstant)
    return static_cast<double>(finding.lost) / static_cast<double>(finding.total);
  return finding.magnitude;
}

/// The operator that a finding is about. That of a constant or an input is the first to read it.
std::string operator_concerned(const Precision::Finding& finding) {
  const bool is_given = finding.value != nullptr && (finding.node == nullptr || finding.total > 0);
  const Node* node = is_given && !finding.value->uses().empty() ? finding.value->uses().front().node : finding.node;
  return node != nullptr ? node->domain() + ':' + node->op_type() : "";
}

}  // namespace

std::vector<Precision::Finding> rank_findings(std::vector<Precision::Finding> findings) {
  using Finding = Precision::Finding;
  for (Finding& finding : findings) finding.is_minor = is_minor(finding);
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.is_minor, finding.kind, -urgency_of(finding));
  });

  struct Group {
    size_t size = 0;
    std::optional<size_t> entry;
  };
  std::map<std::tuple<bool, Finding::Kind, std::string, std::string>, Group> groups;
  const auto group_of = [&](const Finding& finding) -> Group& {
    return groups[{finding.is_minor, finding.kind, operator_concerned(finding), finding.attribute}];
  };
  for (const Finding& finding : findings) ++group_of(finding).size;

  constexpr size_t smallest_joined = 3;
  std::vector<Finding> entries;
  for (Finding& finding : findings) {
    Group& group = group_of(finding);
    if (group.entry && group.size >= smallest_joined) {
      entries[*group.entry].alike.push_back(std::move(finding));
    } else {
      group.entry = entries.size();
      entries.push_back(std::move(finding));
    }
  }
  return entries;
}

}  // namespace onnxray::analyses
