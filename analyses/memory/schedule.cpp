#include "memory/schedule.h"

#include <algorithm>

#include "memory/lower_peak.h"

namespace onnxray::analyses {
namespace {

/// The tasks that decide the peak, with the dependencies that ran through the others.
struct Core {
  Workload work;
  Indices original;  ///< each task's number in the whole workload
};

Core core_of(const Workload& whole) {
  // A task that stands between more than this many is kept, so that the lists stay short.
  constexpr size_t most_inherited = 8;
  Core core;
  core.work.buffers = whole.buffers;
  IndexLists stands_for;
  Indices before;
  for (uint32_t task = 0; task < whole.task_count(); ++task) {
    before.clear();
    for (const uint32_t earlier : whole.after[task]) {
      before.insert(before.end(), stands_for[earlier].begin(), stands_for[earlier].end());
    }
    if (whole.writes[task].empty() && before.size() <= most_inherited) {
      stands_for.add(before);
      continue;
    }
    const auto number = static_cast<uint32_t>(core.original.size());
    stands_for.add({&number, 1});
    core.original.push_back(task);
    core.work.after.add(before);
    core.work.reads.add(whole.reads[task]);
    core.work.writes.add(whole.writes[task]);
    core.work.overwrites.add(whole.overwrites[task]);
  }
  return core;
}

Indices with_the_rest(const Workload& whole, const Core& core, const Indices& core_order) {
  // Slot 2n + 1 is the nth task of the core; the others go into the slots between.
  const auto last_slot = static_cast<uint32_t>(2 * core_order.size());
  Indices slot(whole.task_count(), 0);
  for (uint32_t step = 0; step < core_order.size(); ++step) slot[core.original[core_order[step]]] = 2 * step + 1;
  for (uint32_t task = 0; task < slot.size(); ++task) {
    if (slot[task] % 2 == 1) continue;
    for (const uint32_t earlier : whole.after[task]) slot[task] = std::max(slot[task], (slot[earlier] + 1) / 2 * 2);
  }
  Indices latest(slot.size(), last_slot);
  for (auto task = static_cast<uint32_t>(slot.size()); task-- > 0;) {
    if (slot[task] % 2 == 0 && whole.reads[task].empty()) slot[task] = latest[task];
    for (const uint32_t earlier : whole.after[task]) latest[earlier] = std::min(latest[earlier], slot[task] / 2 * 2);
  }
  Indices order = first_indices(slot.size());
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return slot[a] < slot[b]; });
  return order;
}

/// Runs each task only when another needs it. Of those that one needs, the one with the highest urgency goes first.
Indices depth_first(const Workload& work, const std::vector<int64_t>& urgency) {
  enum class Visit : uint8_t { Unseen, Open, Done };
  const auto by_urgency = [&](uint32_t a, uint32_t b) { return std::pair(urgency[a], b) < std::pair(urgency[b], a); };
  std::vector<bool> is_needed(work.task_count());
  Indices stack;
  for (auto task = static_cast<uint32_t>(work.task_count()); task-- > 0;) {
    if (!is_needed[task]) stack.push_back(task);
    for (const uint32_t earlier : work.after[task]) is_needed[earlier] = true;
  }
  std::sort(stack.begin(), stack.end(), by_urgency);

  std::vector<Visit> visits(work.task_count(), Visit::Unseen);
  Indices order;
  while (!stack.empty()) {
    const uint32_t task = stack.back();
    if (visits[task] == Visit::Unseen) {
      visits[task] = Visit::Open;
      const auto first = stack.insert(stack.end(), work.after[task].begin(), work.after[task].end());
      std::sort(first, stack.end(), by_urgency);
      continue;
    }
    stack.pop_back();
    if (visits[task] == Visit::Open) order.push_back(task);
    visits[task] = Visit::Done;
  }
  return order;
}

/// What one task needs by itself.
int64_t own_need(const Workload& work, uint32_t task) {
  const int64_t shared = work.overwrites[task].empty() ? 0 : work.buffers[work.writes[task][0]].bytes;
  return work.bytes_of(work.reads[task]) + work.bytes_of(work.writes[task]) - shared;
}

/// Ways to choose among branches: the longest, the one that needs most beyond its result, the first and the last.
std::vector<std::vector<int64_t>> urgencies(const Workload& work) {
  const size_t count = work.task_count();
  std::vector<int64_t> depth(count);
  std::vector<int64_t> need(count);
  std::vector<int64_t> surplus(count);
  std::vector<int64_t> position(count);
  for (uint32_t task = 0; task < count; ++task) {
    need[task] = own_need(work, task);
    for (const uint32_t earlier : work.after[task]) {
      depth[task] = std::max(depth[task], depth[earlier] + 1);
      need[task] = std::max(need[task], need[earlier]);
    }
    surplus[task] = need[task] - work.bytes_of(work.writes[task]);
    position[task] = task;
  }
  return {depth, surplus, std::vector<int64_t>(count), position};
}

Indices best_core_order(const Workload& work) {
  int64_t least_possible = 0;
  for (uint32_t task = 0; task < work.task_count(); ++task) {
    least_possible = std::max(least_possible, own_need(work, task));
  }
  Indices best = first_indices(work.task_count());
  int64_t best_peak = lower_peak(work, best, least_possible);
  for (const std::vector<int64_t>& urgency : urgencies(work)) {
    if (best_peak <= least_possible) break;
    Indices order = depth_first(work, urgency);
    const int64_t peak = lower_peak(work, order, least_possible);
    if (peak >= best_peak) continue;
    best = std::move(order);
    best_peak = peak;
  }
  return best;
}

}  // namespace

Indices schedule(const Workload& work) {
  const Core core = core_of(work);
  Indices given = first_indices(work.task_count());
  Indices found = with_the_rest(work, core, best_core_order(core.work));
  return Timeline(work, found).peak < Timeline(work, given).peak ? std::move(found) : std::move(given);
}

}  // namespace onnxray::analyses
