#include "onnxray/opkit/padding.h"

#include <algorithm>

#include "onnxray/opkit/choice.h"

namespace onnxray::ops {

PadMode pad_mode_of(const NodeContext& node) {
  return static_cast<PadMode>(choice_of(node, "mode", {"constant", "reflect", "edge", "wrap"}));
}

KeptPart::KeptPart(int64_t size, int64_t padded, int64_t before) {
  if (before <= -size || before >= padded) return;
  from = std::max<int64_t>(-before, 0);
  to = std::max<int64_t>(before, 0);
  count = std::min(size + before, padded) - to;
}

int64_t KeptPart::source(PadMode mode, int64_t index) const {
  const int64_t position = index - to;
  if (mode == PadMode::Edge || count == 1) return from + std::clamp<int64_t>(position, 0, count - 1);
  const int64_t period = mode == PadMode::Wrap ? count : 2 * (count - 1);
  const int64_t phase = (position % period + period) % period;
  return from + (phase < count ? phase : period - phase);
}

}  // namespace onnxray::ops
