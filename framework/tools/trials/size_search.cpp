#include "trials/size_search.h"

#include <algorithm>
#include <set>

namespace onnxray::tools {
namespace {

/// Depth-first search that, at a dead end, jumps back to the latest dimension that shares a condition with it.
class SizeSearch {
 public:
  SizeSearch(const std::vector<FreeSize>& free, const std::vector<Condition>& conditions, Bindings fixed, int64_t steps)
      : free_(free), sizes_(std::move(fixed)), decided_by_(free.size()), depends_on_(free.size()), budget_(steps) {
    for (const Condition& condition : conditions) {
      std::set<size_t> levels;
      for (const Comparison& comparison : condition.alternatives()) {
        for (const Dim& symbol : comparison.difference.symbols()) {
          const auto found = std::find_if(free.begin(), free.end(),
                                          [name = symbol.to_string()](const FreeSize& f) { return f.name == name; });
          if (found != free.end()) levels.insert(found - free.begin());
        }
      }
      if (levels.empty()) continue;
      decided_by_[*levels.rbegin()].push_back(&condition);
      depends_on_[*levels.rbegin()].insert(levels.begin(), levels.end());
    }
  }

  std::optional<Bindings> run() { return assign(0) ? std::nullopt : std::optional(sizes_); }

 private:
  static constexpr int64_t reach = 4096;

  /// Nothing on success; otherwise the levels at which another size might help.
  std::optional<std::set<size_t>> assign(size_t level) {
    if (level == free_.size()) return std::nullopt;
    const auto& [name, range, preferred] = free_[level];
    const int64_t start = std::clamp(preferred, range.low, std::max(range.low, range.high));
    const int64_t above = std::min(reach, range.high - start);
    std::set<size_t> culprits = depends_on_[level];
    for (int64_t step = 0; step <= above + std::min(reach, start - range.low) && --budget_ > 0; ++step) {
      sizes_[name] = step <= above ? start + step : start - (step - above);
      if (std::any_of(decided_by_[level].begin(), decided_by_[level].end(),
                      [&](const Condition* condition) { return condition->evaluate(sizes_) == false; })) {
        continue;
      }
      std::optional<std::set<size_t>> deeper = assign(level + 1);
      if (!deeper || !deeper->contains(level)) return deeper;
      culprits.merge(*deeper);
    }
    culprits.erase(level);
    return culprits;
  }

  const std::vector<FreeSize>& free_;
  Bindings sizes_;
  std::vector<std::vector<const Condition*>> decided_by_;
  std::vector<std::set<size_t>> depends_on_;
  int64_t budget_;
};

}  // namespace

std::optional<Bindings> find_sizes(const std::vector<FreeSize>& free, const std::vector<Condition>& conditions,
                                   Bindings fixed, int64_t steps) {
  return SizeSearch(free, conditions, std::move(fixed), steps).run();
}

}  // namespace onnxray::tools
