#include "onnxray/facts.h"

#include <mutex>

#include "algebra/learner.h"

namespace onnxray {

/// Copies share their knowledge until one of them learns.
struct Facts::Store {
  explicit Store(std::shared_ptr<algebra::Knowledge> known) : knowledge(std::move(known)), prover(*knowledge) {}

  std::unique_lock<std::mutex> begin_question() {
    std::unique_lock lock(mutex);
    prover.renew_budget();
    return lock;
  }

  std::shared_ptr<algebra::Knowledge> knowledge;
  std::mutex mutex;
  algebra::Prover prover;
  std::unordered_map<Dim, Dim> simplified;
  /// By the first alternative's difference.
  std::unordered_multimap<Dim, std::pair<Condition, Truth>> decided;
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
  std::shared_ptr<algebra::Knowledge> knowledge = std::move(store_->knowledge);
  if (knowledge.use_count() > 1) knowledge = std::make_shared<algebra::Knowledge>(*knowledge);
  store_ = std::make_unique<Store>(std::move(knowledge));
  return algebra::add_condition(*store_->knowledge, condition);
}

Truth Facts::decide(const Condition& condition) const {
  if (condition.alternatives().empty()) return condition.is_true() ? Truth::Yes : Truth::No;
  const auto lock = store_->begin_question();
  const Dim& key = condition.alternatives()[0].difference;
  for (auto [entry, end] = store_->decided.equal_range(key); entry != end; ++entry) {
    if (entry->second.first == condition) return entry->second.second;
  }
  const Condition normal = store_->prover.normal(condition);
  const Truth truth = normal.is_true() ? Truth::Yes : normal.is_false() ? Truth::No : Truth::Unknown;
  if (!key.is_unknown()) store_->decided.emplace(key, std::pair(condition, truth));
  return truth;
}

Dim Facts::simplify(const Dim& dim) const {
  if (dim.is_integer() || dim.is_unknown()) return dim;
  const auto lock = store_->begin_question();
  const auto [entry, is_new] = store_->simplified.try_emplace(dim, dim);
  if (is_new) {
    const Dim simpler = algebra::without_stand_ins(store_->prover.normal(dim));
    if (!simpler.is_unknown()) entry->second = simpler;
  }
  return entry->second;
}

Condition Facts::simplify(const Condition& condition) const {
  const auto lock = store_->begin_question();
  const Condition normal = store_->prover.normal(condition);
  Condition simpler(normal.is_true());
  for (const Comparison& alternative : normal.alternatives()) {
    simpler |= Condition({alternative.kind, algebra::without_stand_ins(alternative.difference)});
  }
  return simpler;
}

Interval Facts::bounds(const Dim& dim) const {
  if (dim.is_integer()) return {dim.integer(), dim.integer()};
  const auto lock = store_->begin_question();
  return store_->prover.bounds(store_->prover.normal(dim));
}

Dim Facts::upper_bound(const Dim& dim) const {
  const auto lock = store_->begin_question();
  return algebra::without_stand_ins(store_->prover.exact_bound(store_->prover.normal(dim), true));
}

}  // namespace onnxray
