#include "onnxray/flow/packer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "onnxray/flow/index_lists.h"

namespace onnxray {
namespace {

/// The hull of each block's leases.
std::vector<Lease> hulls_of(const std::vector<Lease>& leases, size_t block_count) {
  std::vector<Lease> hulls(block_count, {0, no_index, 0, 0});
  for (const Lease& lease : leases) {
    Lease& hull = hulls[lease.block];
    hull = {lease.block, std::min(hull.first, lease.first), std::max(hull.last, lease.last),
            std::max(hull.bytes, lease.bytes)};
  }
  return hulls;
}

/// The numbers of the leases, with the lowest `key(lease)` first.
template <class Key> Indices sorted_leases(const std::vector<Lease>& leases, const Key& key) {
  Indices order = first_indices(leases.size());
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return key(leases[a]) < key(leases[b]); });
  return order;
}

/// Allocates as a heap would, with the smallest hole that fits.
Packing pack_in_time(const std::vector<Lease>& hulls) {
  std::map<int64_t, int64_t> holes;  // offset -> bytes
  std::set<std::pair<int64_t, int64_t>> by_size;
  const auto open = [&](int64_t offset, int64_t bytes) {
    if (bytes == 0) return;
    holes.emplace(offset, bytes);
    by_size.emplace(bytes, offset);
  };
  const auto close = [&](int64_t offset) {
    const int64_t bytes = holes.extract(offset).mapped();
    by_size.erase({bytes, offset});
    return bytes;
  };
  const auto release = [&](int64_t offset, int64_t bytes) {
    if (bytes == 0) return;
    if (holes.contains(offset + bytes)) bytes += close(offset + bytes);
    if (auto below = holes.lower_bound(offset); below != holes.begin()) {
      if (--below; below->first + below->second == offset) bytes += close(offset = below->first);
    }
    open(offset, bytes);
  };
  open(0, std::numeric_limits<int64_t>::max());

  Packing packing{std::vector<int64_t>(hulls.size())};
  const Indices ending = sorted_leases(hulls, [](const Lease& hull) { return hull.last; });
  auto ended = ending.begin();
  for (const uint32_t block : sorted_leases(hulls, [](const Lease& hull) { return hull.first; })) {
    const int64_t bytes = hulls[block].bytes;
    if (bytes == 0) continue;
    for (; hulls[*ended].last < hulls[block].first; ++ended) release(packing.offsets[*ended], hulls[*ended].bytes);
    const int64_t offset = by_size.lower_bound({bytes, 0})->second;
    open(offset + bytes, close(offset) - bytes);
    packing.offsets[block] = offset;
    packing.bytes = std::max(packing.bytes, offset + bytes);
  }
  return packing;
}

/// For each lease, those of other blocks that start no earlier and overlap it in time. Nothing if they are too many.
std::optional<IndexLists> find_overlaps(const std::vector<Lease>& by_start) {
  const size_t most_pairs = 1'000'000 + 8 * by_start.size();
  IndexLists overlaps;
  Indices list;
  for (size_t i = 0; i < by_start.size(); ++i) {
    list.clear();
    for (uint32_t other = i + 1; other < by_start.size() && by_start[other].first <= by_start[i].last; ++other) {
      if (by_start[other].block != by_start[i].block) list.push_back(other);
    }
    overlaps.add(list);
    if (overlaps.item_count() > most_pairs) return {};
  }
  return overlaps;
}

/// Places blocks in a given order, each as low as it can go.
class FirstFit {
 public:
  FirstFit(const std::vector<Lease>& leases, const std::vector<Lease>& hulls, IndexLists overlaps)
      : leases_(leases), hulls_(hulls), later_(std::move(overlaps)), earlier_(later_.inverted(leases.size())) {
    IndexLists blocks;
    for (const Lease& lease : leases) blocks.add({&lease.block, 1});
    leases_of_ = blocks.inverted(hulls.size());
  }

  /// About how long one `place` takes.
  [[nodiscard]] size_t cost() const { return later_.item_count() + 4 * leases_.size(); }

  Packing place(const Indices& order) {
    Packing packing{std::vector<int64_t>(hulls_.size(), unplaced)};
    for (const uint32_t block : order) {
      packing.offsets[block] = lowest_offset(block, packing.offsets);
      packing.bytes = std::max(packing.bytes, packing.offsets[block] + hulls_[block].bytes);
    }
    return packing;
  }

 private:
  static constexpr int64_t unplaced = -1;

  int64_t lowest_offset(uint32_t block, const std::vector<int64_t>& offsets) {
    barred_.clear();
    int64_t offset = 0;
    for (const uint32_t own : leases_of_[block]) {
      for (const IndexLists* side : {&earlier_, &later_}) {
        for (const uint32_t other : (*side)[own]) {
          const int64_t start = offsets[leases_[other].block];
          const int64_t low = start - leases_[own].bytes;
          const int64_t high = start + leases_[other].bytes;
          if (start == unplaced || high <= offset) continue;
          if (low < offset) {
            offset = high;  // most neighbours are passed like this, and need no sorting
          } else {
            barred_.emplace_back(low, high);
          }
        }
      }
    }
    std::sort(barred_.begin(), barred_.end());
    for (const auto& [low, high] : barred_) {
      if (offset <= low) break;
      offset = std::max(offset, high);
    }
    return offset;
  }

  const std::vector<Lease>& leases_;
  const std::vector<Lease>& hulls_;
  IndexLists later_;
  IndexLists earlier_;
  IndexLists leases_of_;
  std::vector<std::pair<int64_t, int64_t>> barred_;  ///< open intervals of offsets
};

std::vector<Indices> plain_orders(const std::vector<Lease>& hulls) {
  const auto length = [](const Lease& hull) { return int64_t{hull.last} - hull.first + 1; };
  uint32_t end = 0;
  for (const Lease& hull : hulls) end = std::max(end, hull.last);
  // Results that pile up, such as a cache, go to the bottom in the order in which they are made.
  const auto results_then_size = [&](const Lease& hull) {
    return hull.last == end ? std::pair(0, int64_t{hull.first}) : std::pair(1, -hull.bytes);
  };
  return {sorted_leases(hulls, results_then_size), sorted_leases(hulls, [&](const Lease& hull) { return -hull.bytes; }),
          sorted_leases(hulls, [&](const Lease& hull) { return std::pair(-int64_t{hull.last}, hull.first); }),
          sorted_leases(hulls, [&](const Lease& hull) { return -static_cast<double>(hull.bytes) * length(hull); }),
          sorted_leases(hulls, [&](const Lease& hull) { return std::pair(hull.first, -length(hull)); })};
}

/// Moves each block that ends above `limit` to a random earlier place in the order.
void promote_misfits(Indices& order, const Packing& packing, const std::vector<Lease>& hulls, int64_t limit,
                     std::minstd_rand& random) {
  std::vector<std::pair<size_t, uint32_t>> ranked;
  for (const uint32_t block : order) {
    const size_t place = ranked.size();
    const bool fits = packing.offsets[block] + hulls[block].bytes <= limit;
    ranked.emplace_back(fits ? 2 * place + 1 : 2 * (random() % (place + 1)), block);
  }
  std::sort(ranked.begin(), ranked.end());
  std::transform(ranked.begin(), ranked.end(), order.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

Packing pack(const std::vector<Lease>& leases, size_t block_count, int64_t lower_bound) {
  constexpr size_t most_effort = 500'000;
  constexpr size_t most_rounds = 200;

  const std::vector<Lease> hulls = hulls_of(leases, block_count);
  Packing best = pack_in_time(hulls);
  if (best.bytes <= lower_bound) return best;
  std::vector<Lease> by_start;
  for (const uint32_t lease : sorted_leases(leases, [](const Lease& lease) { return lease.first; })) {
    if (leases[lease].bytes > 0) by_start.push_back(leases[lease]);
  }
  std::optional<IndexLists> overlaps = find_overlaps(by_start);
  if (!overlaps) return best;
  FirstFit first_fit(by_start, hulls, std::move(*overlaps));

  Indices order;
  Packing current;
  for (Indices& plain : plain_orders(hulls)) {
    Packing packing = first_fit.place(plain);
    if (packing.bytes <= lower_bound) return packing;
    if (!order.empty() && packing.bytes >= current.bytes) continue;
    order = std::move(plain);
    current = std::move(packing);
  }
  std::minstd_rand random;  // the default seed: plans are repeatable
  for (size_t rounds = std::min(most_rounds, most_effort / first_fit.cost());; --rounds) {
    if (current.bytes < best.bytes) best = current;
    if (rounds == 0 || best.bytes <= lower_bound) return best;
    promote_misfits(order, current, hulls, lower_bound, random);
    current = first_fit.place(order);
  }
}

}  // namespace onnxray
