#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace onnxray::algebra {

/// The account of the algebra on one thread. Work is counted in steps, so that a result never depends on the clock.
/// A step is a term that is built, swept or searched.
struct Effort {
  int64_t steps_left = std::numeric_limits<int64_t>::max();
  bool has_budget = false;
  /// Counts the answers that further facts could improve.
  uint64_t open_answers = 0;

  /// Returns false if the steps have run out. The caller then proves nothing.
  bool spend(int64_t steps) { return (steps_left -= steps) >= 0; }
};

Effort& effort();
inline bool is_starved() { return effort().steps_left < 0; }

/// While it lives, proofs on this thread may take `most` steps, as far as `reserve` has them. Each budget first adds
/// 1/500 of `most` to the reserve, so that all of them together take linear time and none goes empty.
/// The budget around it is set aside meanwhile.
class ProofBudget {
 public:
  ProofBudget(int64_t most, int64_t& reserve)
      : own_(effort()),
        outer_(own_),
        reserve_(reserve),
        granted_(std::clamp<int64_t>(reserve += most / 500, most / 500, most)) {
    own_.steps_left = granted_;
    own_.has_budget = true;
  }
  ProofBudget(const ProofBudget&) = delete;
  ProofBudget& operator=(const ProofBudget&) = delete;
  ~ProofBudget() {
    reserve_ -= granted_ - std::max<int64_t>(own_.steps_left, 0);
    own_.steps_left = outer_.steps_left;
    own_.has_budget = outer_.has_budget;
  }

 private:
  Effort& own_;
  Effort outer_;
  int64_t& reserve_;
  int64_t granted_;
};

}  // namespace onnxray::algebra
