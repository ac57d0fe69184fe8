#pragma once

// Cutting and joining tensors, for the kernels of Loop, Scan and sequences.

#include "onnxray/kernel_context.h"

namespace onnxray::ops::control {

/// Joins tensors of one shape along a new axis. `output` is their place at the node and `body_output` in its body,
/// which give the type if there are none.
Tensor stack_iterations(const KernelContext& node, const std::vector<Tensor>& parts, int64_t axis, size_t output,
                        const Value& body_output);
/// Joins tensors that differ at most on `axis`. Fails at `node` if they differ otherwise.
Tensor concatenate(const NodeContext& node, const std::vector<Tensor>& parts, size_t axis);
/// `tensor` with a new axis of size 1, and without one.
Tensor with_axis(const Tensor& tensor, size_t axis);
Tensor without_axis(const Tensor& tensor, size_t axis);

}  // namespace onnxray::ops::control
