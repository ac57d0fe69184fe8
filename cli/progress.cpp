#include "progress.h"

#include <fmt/format.h>

#include "onnxray/diagnostics.h"
#include "onnxray/platform.h"

namespace onnxray::cli {

using namespace std::chrono_literals;

Progress::Progress(std::string activity)
    : activity_(std::move(activity)),
      is_visible_(platform::is_terminal(platform::Stream::Errors)),
      next_drawing_(std::chrono::steady_clock::now() + 500ms) {}

Progress::~Progress() {
  if (has_drawn_) std::fputs("\r\x1b[K", stderr);
}

void Progress::start(const Node& node) {
  ++depth_;
  const auto now = std::chrono::steady_clock::now();
  if (!is_visible_ || now < next_drawing_) return;
  next_drawing_ = now + 100ms;
  has_drawn_ = true;
  const std::string line = fmt::format("\r\x1b[K{}: node {} of {}, {}", activity_, done_ + 1, total_,
                                       printable(node.op_type().substr(0, 32)));
  std::fputs(line.c_str(), stderr);
}

}  // namespace onnxray::cli
