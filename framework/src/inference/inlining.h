#pragma once

namespace onnxray::inference {

class Inferrer;

/// Whether ONNX Runtime's optimizer may break the model, once it can fold the conditions that are proved here.
///
/// It inlines the branch that runs, but leaves out the edges from the values that the branch reads, and to all but one
/// reader of each result. So it may drop a node that is still needed, or sort nodes wrongly, and refuse the model.
[[nodiscard]] bool trips_inlining(const Inferrer& proved);

}  // namespace onnxray::inference
