#include "onnxray/facts.h"

#include <mutex>

#include "algebra/learner.h"

namespace onnxray {

algebra::Effort& algebra::effort() {
  thread_local Effort account;
  return account;
}

/// Copies share their knowledge until one of them learns.
struct Facts::Store {
  static constexpr int64_t steps_per_question = 100'000;
  /// Each condition with its normal form, by the first alternative's difference.
  using Answers = std::unordered_multimap<Dim, std::pair<Condition, Condition>>;

  explicit Store(std::shared_ptr<algebra::Knowledge> known) : knowledge(std::move(known)), prover(*knowledge) {}

  /// Holds the lock, and a budget unless the caller has one. What was found without steps to spend is forgotten once
  /// there are some again.
  struct Question {
    explicit Question(Store& store) : store(store), lock(store.mutex) {
      if (!algebra::effort().has_budget) budget.emplace(steps_per_question, store.reserve);
      if (store.was_starved && !algebra::is_starved()) store.forget();
      store.prover.renew_budget();
    }
    ~Question() { store.was_starved = store.was_starved || algebra::is_starved(); }

    Store& store;
    std::lock_guard<std::mutex> lock;
    std::optional<algebra::ProofBudget> budget;
  };

  Condition normal(const Condition& condition) {
    if (condition.alternatives().empty()) return condition;
    const Dim& key = condition.alternatives()[0].difference;
    for (const Answers* answers : {&settled, &open}) {
      for (auto [entry, end] = answers->equal_range(key); entry != end; ++entry) {
        if (entry->second.first == condition) return entry->second.second;
      }
    }
    Condition found = prover.normal(condition);
    if (!key.is_unknown()) (found.alternatives().empty() ? settled : open).emplace(key, std::pair(condition, found));
    return found;
  }

  void forget() {
    prover = algebra::Prover(*knowledge);
    simplified = std::unordered_map<Dim, Dim>();
    open = Answers();
    was_starved = false;
  }

  std::shared_ptr<algebra::Knowledge> knowledge;
  std::mutex mutex;
  algebra::Prover prover;
  std::unordered_map<Dim, Dim> simplified;
  Answers open;
  Answers settled;  ///< these outlast learning
  bool was_starved = false;
  int64_t reserve = 3 * steps_per_question;
};

Facts::Facts() : store_(std::make_unique<Store>(std::make_shared<algebra::Knowledge>())) {}

Facts::Facts(const Facts& other) : store_(std::make_unique<Store>(other.store_->knowledge)) {}

Facts& Facts::operator=(const Facts& other) {
  if (this != &other) store_ = std::make_unique<Store>(other.store_->knowledge);
  return *this;
}

Facts::~Facts() = default;

bool Facts::learn(const Condition& condition) {
  const Truth truth = decide(condition);
  if (truth != Truth::Unknown) return truth == Truth::Yes;
  const Store::Question question(*store_);
  if (const algebra::Knowledge& shared = *store_->knowledge; store_->knowledge.use_count() > 1) {
    if (!algebra::effort().spend(std::ssize(shared.replacements) + std::ssize(shared.clauses))) return true;
    store_->knowledge = std::make_shared<algebra::Knowledge>(shared);
  }
  store_->forget();
  return algebra::add_condition(*store_->knowledge, condition);
}

Truth Facts::decide(const Condition& condition) const {
  if (condition.alternatives().empty()) return condition.is_true() ? Truth::Yes : Truth::No;
  const Store::Question question(*store_);
  const Condition normal = store_->normal(condition);
  if (normal.alternatives().empty()) return normal.is_true() ? Truth::Yes : Truth::No;
  ++algebra::effort().open_answers;
  return Truth::Unknown;
}

Dim Facts::simplify(const Dim& dim) const {
  if (dim.is_integer() || dim.is_unknown()) return dim;
  const Store::Question question(*store_);
  const auto [entry, is_new] = store_->simplified.try_emplace(dim, dim);
  if (is_new) {
    const Dim simpler = algebra::without_stand_ins(store_->prover.normal(dim));
    if (!simpler.is_unknown()) entry->second = simpler;
  }
  return entry->second;
}

Condition Facts::simplify(const Condition& condition) const {
  const Store::Question question(*store_);
  ++algebra::effort().open_answers;
  const Condition normal = store_->normal(condition);
  Condition simpler(normal.is_true());
  for (const Comparison& alternative : normal.alternatives()) {
    simpler |= Condition({alternative.kind, algebra::without_stand_ins(alternative.difference)});
  }
  return simpler;
}

Interval Facts::bounds(const Dim& dim) const {
  if (dim.is_integer()) return {dim.integer(), dim.integer()};
  const Store::Question question(*store_);
  ++algebra::effort().open_answers;
  return store_->prover.bounds(store_->prover.normal(dim));
}

Dim Facts::upper_bound(const Dim& dim) const {
  const Store::Question question(*store_);
  ++algebra::effort().open_answers;
  return algebra::without_stand_ins(store_->prover.exact_bound(store_->prover.normal(dim), true));
}

}  // namespace onnxray
