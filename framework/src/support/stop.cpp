#include "onnxray/stop.h"

#include <utility>

namespace onnxray {
namespace {

thread_local const StopScope* innermost_scope = nullptr;

}  // namespace

StopScope::StopScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost_scope, this)) {}

StopScope::~StopScope() { innermost_scope = outer_; }

void check_stop() {
  for (const StopScope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    scope->has_stopped_ = scope->has_stopped_ || scope->should_stop_();
    if (scope->has_stopped_) throw Stopped();
  }
}

}  // namespace onnxray
