#pragma once

// The geometry of Pad.

#include "onnxray/node_context.h"

namespace onnxray::ops {

enum class PadMode { Constant, Reflect, Edge, Wrap };

/// Fails for a mode that is not known.
ONNXRAY_API PadMode pad_mode_of(const NodeContext& node);

/// The consecutive elements of an axis that remain after cropping by negative pads.
struct ONNXRAY_API KeptPart {
  /// For an axis that goes from `size` to `padded`, with `before` added in front.
  KeptPart(int64_t size, int64_t padded, int64_t before);

  /// The index in the input of the output's element `index`. The part is not empty, and the mode not Constant.
  [[nodiscard]] int64_t source(PadMode mode, int64_t index) const;

  int64_t from = 0;  ///< where it starts in the input
  int64_t to = 0;    ///< and in the output
  int64_t count = 0;
};

}  // namespace onnxray::ops
