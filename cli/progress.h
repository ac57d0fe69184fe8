#pragma once

#include <chrono>

#include "onnxray/run_observer.h"

namespace onnxray::cli {

/// Shows how far a run has come, once it has taken a while, if standard error is a terminal.
class Progress final : public RunObserver {
 public:
  explicit Progress(std::string activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override;

  /// Null if nobody would see it, so that the run need not report.
  RunObserver* observer() { return is_visible_ ? this : nullptr; }

  void begin(size_t node_count) override {
    total_ = node_count;
    done_ = depth_ = 0;
  }
  void start(const Node& node) override;
  void finish(const Node& /*node*/) override { done_ += --depth_ == 0 ? 1 : 0; }

 private:
  std::string activity_;
  bool is_visible_;
  bool has_drawn_ = false;
  std::chrono::steady_clock::time_point next_drawing_;
  size_t total_ = 0;
  size_t done_ = 0;
  size_t depth_ = 0;
};

}  // namespace onnxray::cli
