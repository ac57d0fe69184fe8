#include "progress.h"

#include <fmt/format.h>

#include <chrono>

#include "onnxray/platform.h"
#include "output.h"

namespace onnxray::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// When the status was last drawn. The start of a command counts as a drawing that lies a little ahead.
Clock::time_point last_drawing;

bool is_watched() { return platform::is_terminal(platform::Stream::Errors); }

/// Whether the status is older than `age`, in which case the caller draws it.
bool take_turn(Clock::duration age) {
  const Clock::time_point now = Clock::now();
  if (now < last_drawing + age) return false;
  last_drawing = now;
  return true;
}

}  // namespace

Stopwatch::Stopwatch(const std::string& command) {
  if (!is_watched()) return;
  const Clock::time_point start = Clock::now();
  last_drawing = start + 400ms;
  ticks_.emplace([=] {
    if (take_turn(1s)) show_status(fmt::format("{}: {} s", command, (last_drawing - start) / 1s));
    return false;
  });
}

Stopwatch::~Stopwatch() { clear_status(); }

RunObserver* Progress::observer() { return is_watched() ? this : nullptr; }

void Progress::start(const Node& node) {
  ++depth_;
  if (!take_turn(100ms)) return;
  show_status(
      fmt::format("{}: node {} of {}, {}", activity_, done_ + 1, total_, printable(node.op_type().substr(0, 32))));
}

}  // namespace onnxray::cli
