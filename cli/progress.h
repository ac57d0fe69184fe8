#pragma once

// What long work shows, once it has taken a while, if standard error is a terminal.

#include <optional>

#include "onnxray/run_observer.h"
#include "onnxray/stop.h"

namespace onnxray::cli {

/// Shows how long a command has worked, whenever no Progress has more to say.
class Stopwatch {
 public:
  explicit Stopwatch(const std::string& command);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  std::optional<StopScope> ticks_;
};

/// Shows how far a run has come.
class Progress final : public RunObserver {
 public:
  explicit Progress(std::string activity) : activity_(std::move(activity)) {}

  /// Null if nobody would see it, so that the run need not report.
  RunObserver* observer();

  void begin(size_t node_count) override {
    total_ = node_count;
    done_ = depth_ = 0;
  }
  void start(const Node& node) override;
  void finish(const Node& /*node*/) override { done_ += --depth_ == 0 ? 1 : 0; }

 private:
  std::string activity_;
  size_t total_ = 0;
  size_t done_ = 0;
  size_t depth_ = 0;
};

}  // namespace onnxray::cli
