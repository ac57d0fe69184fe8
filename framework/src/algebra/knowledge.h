#pragma once

// What Facts has learnt, and the prover that reads it.
//
// A range or a divisibility of one symbol is held as a replacement: `height` becomes `4*t`, where the stand-in `t`
// carries the narrowed range. Dim's own normal form then does most of the proving. An expression with all
// replacements made is "normal"; only normal expressions may be given to the prover.

#include <unordered_map>

#include "algebra/effort.h"
#include "algebra/polynomial.h"

namespace onnxray::algebra {

/// Once the steps have run out, only expressions this small still get their replacements.
inline constexpr size_t always_normal_size = 4;

template <class T> using AtomMap = std::unordered_map<AtomPtr, T, AtomHash, AtomEqual>;

/// A condition that no replacement of a symbol expresses.
struct Clause {
  Condition condition;
  size_t size;  ///< of all alternatives
  /// If it is an equation: a term that can give way to something smaller.
  std::optional<Term> pattern = {};
  Dim replacement = {};
};

struct Knowledge {
  AtomMap<Dim> replacements;
  /// Under each of its symbols.
  AtomMap<std::vector<std::shared_ptr<const Clause>>> clauses;

  /// The latest ones, as a symbol such as `batch` may be in any number.
  [[nodiscard]] std::span<const std::shared_ptr<const Clause>> clauses_of(const Atom& symbol) const;
  /// The conditions on `symbol` alone.
  [[nodiscard]] std::vector<Condition> conditions_on(const Atom& symbol) const;
};

/// `dim` in terms of the symbols that its stand-ins stand for.
Dim without_stand_ins(const Dim& dim);

/// `dim` as `atom * cofactor + rest`.
struct Split {
  Split(const Dim& dim, const AtomPtr& atom);
  [[nodiscard]] Dim with(const Dim& value) const { return value * cofactor + rest; }

  Dim cofactor;
  Dim rest;
};

/// Answers questions from one state of knowledge, and remembers the answers.
class Prover {
 public:
  explicit Prover(const Knowledge& knowledge) : knowledge_(&knowledge) {}

  /// Starts a new question. Each has a budget of work, past which answers are cautious.
  void renew_budget() { work_left_ = work_per_question; }
  [[nodiscard]] int64_t work_done() const { return work_per_question - work_left_; }

  /// In normal_form.cpp. These take any expression.
  Dim normal(const Dim& dim);
  /// A normal and equivalent condition without the alternatives that are refuted; true or false if it is decided.
  Condition normal(const Condition& condition);

  /// In prover.cpp.
  bool nonnegative(const Dim& dim);
  Truth decide(const Comparison& comparison);
  /// Whether the alternatives hold together though none does alone.
  Truth decide_jointly(const Condition& condition);

  /// In bounds.cpp.
  Interval bounds(const Dim& dim);
  Dim exact_bound(const Dim& dim, bool upper, int depth = 0);

 private:
  static constexpr int64_t work_per_question = 20'000;
  /// Charges a step on `dim`, and returns false if the budget is spent.
  bool spend(const Dim& dim) { return spend_on(size_of(dim)); }
  bool spend_on(size_t size) {
    return (work_left_ -= static_cast<int64_t>(size)) >= 0 && effort().spend(static_cast<int64_t>(size));
  }

  /// Whether it is linear in symbols of which nothing but a range is known. Its own range then tells all.
  [[nodiscard]] bool is_free_sum(const Dim& dim) const;
  Dim normal_atom(const AtomPtr& atom);
  std::vector<Dim> without_idle_arguments(AtomKind kind, std::vector<Dim> arguments);
  Dim apply_equations(const Dim& dim);
  Dim shorten_univariate_parts(const Dim& dim);
  Condition restated(const Comparison& comparison);

  /// In witness.cpp. It spares a search, so a wrong yes would only lose a proof.
  bool has_negative_witness(const Dim& dim);
  bool search_nonnegative(const Dim& dim);
  bool follows_from_clause(const Dim& dim, const std::vector<AtomPtr>& symbols);
  bool nonnegative_by_bounding(const AtomPtr& atom, const Split& split, bool rising);
  bool is_stated(const Condition& condition);

  Interval grouped_range(const Dim& dim);
  Dim exact_atom_bound(const AtomPtr& atom, bool upper, int depth);

  const Knowledge* knowledge_;
  std::unordered_map<Dim, Dim> normal_forms_;
  std::unordered_map<Dim, bool> signs_;
  std::unordered_map<Dim, Interval> univariate_ranges_;
  int depth_ = 0;
  int fuel_ = 0;
  int64_t work_left_ = work_per_question;
};

/// `dim` as a part for each symbol that has terms of its own, and last the remaining terms and the constant.
std::vector<Dim> univariate_parts(const Dim& dim);

}  // namespace onnxray::algebra
