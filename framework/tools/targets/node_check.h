#pragma once

#include "targets/model_view.h"

namespace onnxray::tools::targets {

/// Something that a profile demands, and that is not proved.
struct Shortfall {
  std::string message;
  bool is_refuted = true;
};

/// Empty if the runtime takes the node. Otherwise those of the form that comes closest, the refuted ones first.
std::vector<Shortfall> shortfalls_of(const ModelView& view, const Node& node);

/// `opset 13`, `opsets 7 to 12`, `opsets from 13`
std::string opsets_text(const OpsetRange& opsets);
/// ` (wonnx.yaml:3)`
std::string citation(const std::string& place);

}  // namespace onnxray::tools::targets
