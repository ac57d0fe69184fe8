#include "memory/lower_peak.h"

#include <algorithm>

namespace onnxray::analyses {
namespace {

/// A set of indices that is emptied in constant time.
class Marks {
 public:
  explicit Marks(size_t count) : stamps_(count) {}

  void clear() { ++current_; }
  [[nodiscard]] bool has(uint32_t index) const { return stamps_[index] == current_; }
  /// Whether it is new.
  bool add(uint32_t index) {
    const bool is_new = !has(index);
    stamps_[index] = current_;
    return is_new;
  }

 private:
  Indices stamps_;
  uint32_t current_ = 1;
};

class PeakSearch {
 public:
  PeakSearch(const Workload& work, Indices& order)
      : work_(work),
        order_(order),
        before_(work.after.inverted(order.size())),
        readers_(work.reads.inverted(work.buffers.size())),
        line_(work, order),
        step_of_(order.size()),
        tied_(order.size()),
        is_moved_(order.size()),
        needed_later_(work.buffers.size()),
        effort_(std::min<int64_t>(most_effort, effort_per_task * static_cast<int64_t>(order.size()))) {
    for (uint32_t step = 0; step < order.size(); ++step) step_of_[order[step]] = step;
  }

  int64_t run(int64_t least_possible) {
    while (!order_.empty()) {
      const auto highest = std::max_element(line_.during.begin(), line_.during.end());
      line_.peak = *highest;
      peak_step_ = static_cast<uint32_t>(highest - line_.during.begin());
      if (line_.peak <= least_possible || effort_ <= 0 || !relieve_peak()) break;
    }
    return line_.peak;
  }

 private:
  enum class Way { Later, Earlier };

  static constexpr int64_t effort_per_task = 600;
  static constexpr int64_t most_effort = 1'000'000;
  static constexpr size_t most_buffers_tried = 16;
  static constexpr int most_rounds = 24;
  static constexpr uint32_t farthest_move = 256;

  bool relieve_peak() {
    effort_ -= static_cast<int64_t>(order_.size());
    mark_tied_tasks();
    std::vector<std::pair<uint32_t, Way>> options;
    for (uint32_t buffer = 0; buffer < line_.lives.size(); ++buffer) {
      if (line_.lives[buffer].first > peak_step_ || line_.lives[buffer].last < peak_step_) continue;
      for (const Way way : {Way::Later, Way::Earlier}) {
        if (can_clear(buffer, way)) options.emplace_back(buffer, way);
      }
    }
    std::stable_sort(options.begin(), options.end(), [&](const auto& a, const auto& b) {
      return work_.buffers[a.first].bytes > work_.buffers[b.first].bytes;
    });
    options.resize(std::min(options.size(), most_buffers_tried));
    return std::any_of(options.begin(), options.end(), [&](const auto& one) { return clear(one.first, one.second); });
  }

  /// Marks the task at the peak, all that it needs and all that need it: these cannot change sides.
  void mark_tied_tasks() {
    tied_.clear();
    tied_.add(order_[peak_step_]);
    for (const IndexLists* links : {&work_.after, &before_}) {
      for (Indices pending = {order_[peak_step_]}; !pending.empty();) {
        const uint32_t task = pending.back();
        pending.pop_back();
        for (const uint32_t next : (*links)[task]) {
          if (tied_.add(next)) pending.push_back(next);
        }
      }
    }
  }

  [[nodiscard]] bool can_clear(uint32_t buffer, Way way) const {
    const Timeline::Life& life = line_.lives[buffer];
    if (way == Way::Later) return !tied_.has(order_[life.first]);
    if (work_.buffers[buffer].kept || life.last <= peak_step_) return false;
    return std::none_of(readers_[buffer].begin(), readers_[buffer].end(),
                        [&](uint32_t task) { return step_of_[task] > peak_step_ && tied_.has(task); });
  }

  bool clear(uint32_t buffer, Way way) {
    moved_.clear();
    is_moved_.clear();
    take_tasks_of(buffer, way);
    for (size_t round = 0, seen = 0; round < most_rounds && seen < moved_.size() && effort_ > 0; ++round) {
      for (size_t i = seen; i < moved_.size(); ++i) {
        for (const uint32_t task : in_the_way(moved_[i], way)) take(task, way);
      }
      if (try_targets(way)) return true;
      for (const size_t count = moved_.size(); seen < count; ++seen) {
        for (const uint32_t exposed : (way == Way::Later ? work_.reads : work_.writes)[moved_[seen]]) {
          const bool is_new_at_peak = way == Way::Earlier || line_.lives[exposed].last < peak_step_;
          if (is_new_at_peak && can_clear(exposed, way)) take_tasks_of(exposed, way);
        }
      }
    }
    return false;
  }

  /// The tasks that `task` cannot be moved past.
  [[nodiscard]] std::span<const uint32_t> in_the_way(uint32_t task, Way way) const {
    return way == Way::Later ? before_[task] : work_.after[task];
  }

  void take_tasks_of(uint32_t buffer, Way way) {
    if (way == Way::Later) return take(order_[line_.lives[buffer].first], way);
    for (const uint32_t task : readers_[buffer]) take(task, way);
  }

  void take(uint32_t task, Way way) {
    --effort_;
    const bool must_cross = way == Way::Later ? step_of_[task] < peak_step_ : step_of_[task] > peak_step_;
    if (must_cross && is_moved_.add(task)) moved_.push_back(task);
  }

  /// Tries the moved tasks where little is alive, as far from the peak as they can go, and next to it.
  bool try_targets(Way way) {
    const bool later = way == Way::Later;
    uint32_t reach =
        std::min(farthest_move, later ? static_cast<uint32_t>(order_.size()) - 1 - peak_step_ : peak_step_);
    uint32_t start = peak_step_;
    for (const uint32_t task : moved_) {
      start = later ? std::min(start, step_of_[task]) : std::max(start, step_of_[task]);
      for (const uint32_t other : in_the_way(task, way)) {
        if (is_moved_.has(other)) continue;
        reach = std::min(reach, (later ? step_of_[other] - peak_step_ : peak_step_ - step_of_[other]) - 1);
      }
    }
    const auto alive_at = [&](uint32_t distance) {
      return later ? line_.after[peak_step_ + distance] : alive_before(peak_step_ - distance);
    };
    uint32_t valley = 0;
    for (uint32_t distance = 1; distance <= reach; ++distance) {
      if (alive_at(distance) <= alive_at(valley)) valley = distance;
    }
    const auto attempt = [&](uint32_t distance) {
      return later ? try_window(start, peak_step_ + distance, way) : try_window(peak_step_ - distance, start, way);
    };
    return attempt(valley) || (reach != valley && attempt(reach)) || (valley != 0 && attempt(0));
  }

  [[nodiscard]] int64_t alive_before(uint32_t step) const { return step == 0 ? 0 : line_.after[step - 1]; }

  /// Puts the moved tasks at one end of the steps from `first` to `last`, if that helps.
  bool try_window(uint32_t first, uint32_t last, Way way) {
    effort_ -= last - first + 1;
    window_.clear();
    for (const bool takes_moved : {way == Way::Earlier, way == Way::Later}) {
      std::copy_if(&order_[first], &order_[last] + 1, std::back_inserter(window_),
                   [&](uint32_t task) { return is_moved_.has(task) == takes_moved; });
    }
    auto allowed = std::count(&line_.during[first], &line_.during[last] + 1, line_.peak);
    const bool helps = replay(first, last, [&](uint32_t, int64_t during, int64_t) {
      return during < line_.peak || (during == line_.peak && --allowed > 0);
    });
    if (helps) keep_window(first, last);
    return helps;
  }

  /// Goes backward through `window_`, in the place of those steps, for as long as `visit(step, during, after)` agrees.
  /// What is alive after the window does not depend on the order within it.
  template <class Visit> bool replay(uint32_t first, uint32_t last, const Visit& visit) {
    needed_later_.clear();
    const auto dies = [&](uint32_t buffer) { return line_.lives[buffer].last <= last && !needed_later_.has(buffer); };
    int64_t after = line_.after[last];
    for (uint32_t step = last + 1; step-- > first;) {
      const uint32_t task = window_[step - first];
      const bool in_place = std::any_of(work_.overwrites[task].begin(), work_.overwrites[task].end(), dies);
      int64_t all = after;
      for (const IndexLists* touched : {&work_.reads, &work_.writes}) {
        for (const uint32_t buffer : (*touched)[task]) {
          if (dies(buffer)) all += work_.buffers[buffer].bytes;
          needed_later_.add(buffer);
        }
      }
      if (!visit(step, all - (in_place ? work_.buffers[work_.writes[task][0]].bytes : 0), after)) return false;
      after = all - work_.bytes_of(work_.writes[task]);
    }
    return true;
  }

  void keep_window(uint32_t first, uint32_t last) {
    replay(first, last, [&](uint32_t step, int64_t during, int64_t after) {
      line_.during[step] = during;
      line_.after[step] = after;
      return true;
    });
    for (uint32_t step = first; step <= last; ++step) {
      const uint32_t task = window_[step - first];
      order_[step] = task;
      step_of_[task] = step;
      for (const uint32_t buffer : work_.writes[task]) line_.lives[buffer].first = step;
      for (const IndexLists* touched : {&work_.reads, &work_.writes}) {
        for (const uint32_t buffer : (*touched)[task]) {
          if (line_.lives[buffer].last <= last) line_.lives[buffer].last = step;
        }
      }
    }
  }

  const Workload& work_;
  Indices& order_;
  const IndexLists before_;   ///< by task: those that must run after it
  const IndexLists readers_;  ///< by buffer
  Timeline line_;             ///< kept up to date but for `replaces`
  Indices step_of_;
  uint32_t peak_step_ = 0;
  Marks tied_;
  Indices moved_;
  Marks is_moved_;
  Indices window_;
  Marks needed_later_;
  int64_t effort_;
};

}  // namespace

int64_t lower_peak(const Workload& work, Indices& order, int64_t least_possible) {
  return PeakSearch(work, order).run(least_possible);
}

}  // namespace onnxray::analyses
