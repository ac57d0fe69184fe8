#include "interruptible.h"

#include "onnxray/platform.h"

namespace onnxray::python {
namespace {

/// Taking the GIL may mean waiting for another thread, so it is done seldom.
constexpr std::chrono::milliseconds poll_interval(100);

}  // namespace

Interruptible::Interruptible()
    : next_poll_(std::chrono::steady_clock::now() + poll_interval),
      scope_([this] { return handler_has_raised(); }),
      released_(std::in_place) {}

Interruptible::~Interruptible() {
  released_.reset();
  if (raised_) raised_->restore();
}

bool Interruptible::handler_has_raised() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_poll_) return false;
  next_poll_ = now + poll_interval;
  if (!platform::is_main_thread()) return false;
  const nanobind::gil_scoped_acquire gil;
  if (!gil || PyErr_CheckSignals() == 0) return false;
  raised_.emplace();
  return true;
}

}  // namespace onnxray::python
