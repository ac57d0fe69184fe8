#pragma once

#include <unordered_map>
#include <unordered_set>

#include "inference/rule_call.h"

namespace onnxray::inference {

/// The layers of a model ask the same questions. So values that are alike share one `Inferred`, and a rule's result is
/// remembered by its operator, its attributes and the addresses of its inputs. It serves one set of facts, which only
/// grows; a `version` names a state of that.
class Memo {
 public:
  struct Shared : Inferred {
    /// What it is under that version of the facts.
    mutable const Shared* simplest;
    mutable uint32_t version;
  };
  struct Result {
    std::vector<const Shared*> outputs;  ///< null for an omitted one
    uint32_t version;
    bool is_final;  ///< the rule got no answer that later facts may improve
  };

  /// False for a value about which a rule may learn more, such as its rank or names for its elements.
  static bool can_share(const Inferred& value);
  /// `value` is simplified under `version`.
  const Shared& share(Inferred value, uint32_t version);
  const Shared& simplest(const Shared& value, const Facts& facts, uint32_t version);

  /// Starts the question about a node, whose `inputs` are shared or null. False if its attributes are no key.
  bool ask(const Node& node, const Operator& definition, std::span<const RuleCall::Input> inputs);
  /// Null if the question has no answer that holds under `version`.
  [[nodiscard]] const Result* answer(uint32_t version) const;
  void remember(Result result);

 private:
  struct Hash {
    size_t operator()(const Inferred& value) const;
  };
  struct Equal {
    bool operator()(const Inferred& a, const Inferred& b) const;
  };

  std::unordered_set<Shared, Hash, Equal> values_;
  std::unordered_map<std::string, Result> results_;
  std::string question_;
};

}  // namespace onnxray::inference
