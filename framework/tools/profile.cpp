#include "onnxray/tools/profile.h"

#include <algorithm>
#include <chrono>

namespace onnxray::tools {
namespace {

class Tracer final : public RunObserver {
 public:
  void start(const Node& /*node*/) override { starts_.push_back(now_ms()); }
  void finish(const Node& node) override {
    spans_.push_back({&node, starts_.back(), now_ms()});
    starts_.pop_back();
  }

  [[nodiscard]] Json events() const {
    Json list = Json::array();
    for (const auto& [node, begin, end] : spans_) {
      Json event = Json::object().add("name", node->op_type()).add("cat", "node").add("ph", "X");
      event.add("ts", 1000 * (begin - origin_)).add("dur", 1000 * (end - begin)).add("pid", 1).add("tid", 1);
      list.push(std::move(event).add("args", Json::object().add("name", node->name()).add("node", node->place())));
    }
    return list;
  }

 private:
  struct Span {
    const Node* node;
    double begin;
    double end;
  };

  double origin_ = now_ms();
  std::vector<double> starts_;
  std::vector<Span> spans_;
};

class OperatorTimer final : public RunObserver {
 public:
  void start(const Node& /*node*/) override { running_.push_back({now_ms()}); }
  void uses_reference(const Node& /*node*/) override { running_.back().is_reference = true; }
  void finish(const Node& node) override {
    const Running done = running_.back();
    const double ms = now_ms() - done.begin;
    running_.pop_back();
    auto& [calls, total] = totals_[{node.op_type(), done.is_reference}];
    ++calls;
    total += ms - done.inner_ms;
    if (!running_.empty()) running_.back().inner_ms += now_ms() - done.begin;
  }

  [[nodiscard]] std::vector<OperatorTime> means(int64_t runs) const {
    std::vector<OperatorTime> times;
    for (const auto& [key, total] : totals_)
      times.push_back({key.first, key.second, total.first / runs, total.second / static_cast<double>(runs)});
    std::ranges::stable_sort(times, std::greater(), &OperatorTime::ms);
    return times;
  }

 private:
  struct Running {
    double begin;
    double inner_ms = 0;
    bool is_reference = false;
  };

  std::vector<Running> running_;
  std::map<std::pair<std::string, bool>, std::pair<int64_t, double>> totals_;
};

}  // namespace

double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Json trace(const Session& session, const Inputs& inputs) {
  Tracer tracer;
  static_cast<void>(session.run(inputs, &tracer));
  return Json::object().add("traceEvents", tracer.events()).add("displayTimeUnit", "ms");
}

std::vector<OperatorTime> time_operators(const Session& session, const Inputs& inputs, size_t runs) {
  static_cast<void>(session.run(inputs));  // the first run at a size also plans, and may compile
  OperatorTimer timer;
  int64_t done = 0;
  for (const double deadline = now_ms() + 500; runs != 0 ? done < runs : done == 0 || now_ms() < deadline; ++done)
    static_cast<void>(session.run(inputs, &timer));
  return timer.means(done);
}

Latency measure_latency(const Session& session, const Inputs& inputs, size_t runs) {
  std::vector<double> times;
  const double deadline = now_ms() + 1000;
  while (runs != 0 ? times.size() < runs : times.size() < 3 || now_ms() < deadline) {
    const double begin = now_ms();
    static_cast<void>(session.run(inputs));
    times.push_back(now_ms() - begin);
  }
  std::sort(times.begin(), times.end());
  return {times.size(), times[times.size() / 2], times.front(), times.back()};
}

}  // namespace onnxray::tools
