#include "memory/formula.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <unordered_set>
#include <utility>

namespace onnxray::analyses {
namespace {

/// The bytes alive at a step: as an expression, and at each of the probed sizes.
struct Load {
  Dim bytes;
  std::vector<double> probed;

  void add(const Load& other, int sign) {
    bytes = sign > 0 ? bytes + other.bytes : bytes - other.bytes;
    for (size_t i = 0; i < probed.size(); ++i) probed[i] += sign * other.probed[i];
  }
  [[nodiscard]] bool seems_to_cover(const Load& other) const {
    return std::equal(probed.begin(), probed.end(), other.probed.begin(), std::greater_equal());
  }
};

/// Sizes of all magnitudes, within what the model accepts for each dimension by itself. The first are the least.
std::vector<Bindings> spread_sizes(const MemoryPlan& plan, const Facts& facts) {
  constexpr size_t count = 32;
  constexpr int magnitudes = 7;
  std::vector<Bindings> probes(count);
  std::minstd_rand random;  // the default seed: formulas are repeatable
  for (const auto& [name, stated] : plan.ranges) {
    const Interval proved = facts.bounds(Dim::symbol(name, stated));
    const int64_t low = std::max(stated.low, proved.low);
    const int64_t high = std::max(low, std::min(stated.high, proved.high));
    for (size_t i = 0; i < count; ++i) {
      const auto magnitude = static_cast<int>(i < magnitudes ? i : random() % magnitudes);
      probes[i][name] = std::clamp(magnitude == 0 ? 0 : int64_t{1} << (2 * magnitude), low, high);
    }
  }
  return probes;
}

/// Those of them that meet the model's requirements, if need be with one dimension at its least; all, if none does.
std::vector<Bindings> probe_sizes(const MemoryPlan& plan, const Facts& facts,
                                  const std::vector<Requirement>& required) {
  constexpr size_t most_lowered = 16;
  const auto is_accepted = [&](const Bindings& sizes) {
    return std::none_of(required.begin(), required.end(),
                        [&](const Requirement& one) { return one.condition.evaluate(sizes) == false; });
  };
  std::vector<Bindings> spread = spread_sizes(plan, facts);
  std::vector<Bindings> accepted;
  for (const Bindings& sizes : spread) {
    Bindings tried = sizes;
    bool fits = is_accepted(tried);
    auto least = spread[0].begin();
    for (size_t lowered = 0; !fits && lowered < std::min(spread[0].size(), most_lowered); ++lowered, ++least) {
      const int64_t size = std::exchange(tried[least->first], least->second);
      fits = is_accepted(tried);
      if (!fits) tried[least->first] = size;
    }
    if (fits) accepted.push_back(std::move(tried));
  }
  return accepted.empty() ? spread : accepted;
}

/// Each buffer's load. Few sizes are distinct, so buffers share them.
class BufferLoads {
 public:
  /// Where many are distinct, it keeps only the first few `probes`.
  BufferLoads(const Storage& storage, const Measurer& measurer, std::vector<Bindings>& probes) {
    constexpr size_t many_sizes = 256;
    constexpr size_t few_probes = 4;
    for (const Storage::Buffer& buffer : storage.buffers) {
      const Dim formula = measurer.byte_formula(*buffer.value);
      all_known_ = all_known_ && !formula.is_unknown();
      loads_.push_back(&distinct_[formula.is_unknown() ? Dim(0) : formula]);
    }
    if (distinct_.size() > many_sizes && probes.size() > few_probes) probes.resize(few_probes);
    for (auto& [bytes, load] : distinct_) {
      load.bytes = bytes;
      for (const Bindings& sizes : probes) load.probed.push_back(bytes.evaluate(sizes).value_or(0));
    }
  }

  const Load& operator[](uint32_t buffer) const { return *loads_[buffer]; }
  [[nodiscard]] bool all_known() const { return all_known_; }
  [[nodiscard]] bool all_fixed() const {
    return std::all_of(distinct_.begin(), distinct_.end(), [](const auto& entry) { return entry.first.is_integer(); });
  }

 private:
  std::unordered_map<Dim, Load> distinct_;
  std::vector<const Load*> loads_;
  bool all_known_ = true;
};

/// The distinct loads at the steps where memory has grown and is about to be freed; no other step can be the peak.
std::vector<Load> crests(const Timeline& line, const BufferLoads& loads, size_t probe_count) {
  const size_t steps = line.during.size();
  IndexLists firsts;
  IndexLists lasts;
  for (const Timeline::Life& life : line.lives) {
    firsts.add({&life.first, 1});
    lasts.add({&life.last, 1});
  }
  const IndexLists written = firsts.inverted(steps + 1);
  const IndexLists freed = lasts.inverted(steps + 1);

  std::vector<Load> found;
  std::unordered_set<Dim> seen;
  Load alive{0, std::vector<double>(probe_count)};
  bool has_grown = false;
  for (size_t step = 0; step <= steps; ++step) {
    uint32_t in_place = no_index;
    for (const uint32_t buffer : written[step]) {
      if (line.lives[buffer].replaces != no_index) {
        in_place = buffer;
      } else {
        alive.add(loads[buffer], 1);
        has_grown = true;
      }
    }
    if (freed[step].empty()) continue;
    if (has_grown && seen.insert(alive.bytes).second) found.push_back(alive);
    has_grown = false;
    if (in_place != no_index) alive.add(loads[in_place], 1);
    for (const uint32_t buffer : freed[step]) alive.add(loads[buffer], -1);
  }
  return found;
}

}  // namespace

void find_peak_formula(const Storage& storage, const Timeline& line, const Measurer& measurer, const Shapes& shapes,
                       MemoryPlan& plan) {
  constexpr size_t most_readable_terms = 6;
  const auto is_bound = [](const auto& entry) { return entry.second.low == entry.second.high; };
  if (std::all_of(plan.ranges.begin(), plan.ranges.end(), is_bound)) return;
  if (storage.buffers.empty()) return;
  const Facts& facts = shapes.facts(storage.buffers[0].value->graph());
  std::vector<Bindings> probes = probe_sizes(plan, facts, shapes.inference().requirements());
  const BufferLoads loads(storage, measurer, probes);
  if (loads.all_fixed()) return;
  std::vector<Load> candidates = crests(line, loads, probes.size());
  const bool all_expressed = std::erase_if(candidates, [](const Load& load) { return load.bytes.is_unknown(); }) == 0;
  plan.formula_is_exact = all_expressed && loads.all_known();
  if (candidates.empty()) return;
  const auto total = [](const Load& load) { return std::accumulate(load.probed.begin(), load.probed.end(), 0.0); };
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](const Load& a, const Load& b) { return total(a) > total(b); });

  std::vector<const Load*> terms;
  for (size_t probe = 0; probe < probes.size(); ++probe) {
    const Load* largest = &*std::max_element(candidates.begin(), candidates.end(), [&](const Load& a, const Load& b) {
      return a.probed[probe] < b.probed[probe];
    });
    const auto is_as_large = [&](const Load* term) { return term->probed[probe] >= largest->probed[probe]; };
    if (std::none_of(terms.begin(), terms.end(), is_as_large)) terms.push_back(largest);
  }
  std::sort(terms.begin(), terms.end());
  const size_t probed_terms = terms.size();
  for (auto load = candidates.begin(); load != candidates.end() && plan.formula_is_exact; ++load) {
    const auto covers = [&](const Load* term) {
      return term == &*load || (term->seems_to_cover(*load) && facts.proves(ge(term->bytes, load->bytes)));
    };
    if (std::any_of(terms.begin(), terms.end(), covers)) continue;
    terms.push_back(&*load);
    plan.formula_is_exact = terms.size() <= most_readable_terms;
  }
  if (!plan.formula_is_exact) terms.resize(probed_terms);
  for (const Load* term : terms) plan.peak_formula.push_back(term->bytes);
}

}  // namespace onnxray::analyses
