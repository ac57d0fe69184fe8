#pragma once

namespace onnxray::ops {

/// From this opset of ai.onnx on, arithmetic, logic and comparisons broadcast as NumPy does.
constexpr int first_opset_with_broadcasting = 7;
/// From this one on, so do Max, Mean, Min and Sum, whose operands had one shape before.
constexpr int first_opset_with_variadic_broadcasting = 8;

}  // namespace onnxray::ops
