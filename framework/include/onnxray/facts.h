#pragma once

#include "onnxray/condition.h"

namespace onnxray {

enum class Truth { No, Yes, Unknown };

/// What is known about symbols in one scope: ranges, divisibility, equalities and other conditions.
/// Answers are proofs: Yes and No hold for all sizes that meet the facts. Queries are safe from several threads.
class ONNXRAY_API Facts {
 public:
  Facts();
  Facts(const Facts& other);
  Facts& operator=(const Facts& other);
  ~Facts();

  /// Takes `condition` as true from now on. Returns false if it is found to contradict what is known.
  bool learn(const Condition& condition);

  [[nodiscard]] Truth decide(const Condition& condition) const;
  [[nodiscard]] bool proves(const Condition& condition) const { return decide(condition) == Truth::Yes; }

  /// An expression that equals `dim` under the facts, and is usually shorter.
  [[nodiscard]] Dim simplify(const Dim& dim) const;
  /// A condition that is equivalent under the facts.
  [[nodiscard]] Condition simplify(const Condition& condition) const;
  /// An interval that holds every value of `dim`.
  [[nodiscard]] Interval bounds(const Dim& dim) const;
  /// An expression that is at least `dim` and has no symbol made up by inference; unknown if none is found.
  [[nodiscard]] Dim upper_bound(const Dim& dim) const;

 private:
  struct Store;
  std::unique_ptr<Store> store_;
};

}  // namespace onnxray
