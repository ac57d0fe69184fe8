#include "layers/repeats.h"

#include <algorithm>
#include <set>

namespace onnxray::layers {
namespace {

/// Compares stretches in constant time.
class RollingHash {
 public:
  explicit RollingHash(std::span<const uint64_t> items) {
    constexpr uint64_t base = 0x9E3779B97F4A7C15;
    for (const uint64_t item : items) {
      prefixes_.push_back(prefixes_.back() * base + item);
      powers_.push_back(powers_.back() * base);
    }
  }

  [[nodiscard]] uint64_t operator()(size_t begin, size_t length) const {
    return prefixes_[begin + length] - prefixes_[begin] * powers_[length];
  }

 private:
  std::vector<uint64_t> prefixes_ = {0};
  std::vector<uint64_t> powers_ = {1};
};

/// The largest length up to `most` that passes.
template <class Test> size_t longest(size_t most, const Test& passes) {
  size_t least = 0;
  while (least < most) {
    const size_t middle = most - (most - least) / 2;
    passes(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

}  // namespace

std::vector<Repeat> find_repeats(std::span<const uint64_t> items) {
  const RollingHash hash(items);
  std::vector<Repeat> repeats;
  std::set<std::pair<size_t, size_t>> seen;
  for (size_t period = 1; 2 * period <= items.size(); ++period) {
    // A stretch of two periods has a multiple of the period in its first.
    for (size_t at = 0; at + period < items.size(); at += period) {
      if (items[at] != items[at + period]) continue;
      const size_t ahead =
          longest(items.size() - at - period, [&](size_t n) { return hash(at, n) == hash(at + period, n); });
      const size_t behind = longest(at, [&](size_t n) { return hash(at - n, n) == hash(at + period - n, n); });
      const Repeat repeat{at - behind, at + period + ahead, period};
      if (ahead + behind >= period && seen.emplace(repeat.begin, repeat.end).second) repeats.push_back(repeat);
      at += ahead / period * period;
    }
  }
  std::ranges::stable_sort(repeats, std::greater(), &Repeat::covered);
  return repeats;
}

}  // namespace onnxray::layers
