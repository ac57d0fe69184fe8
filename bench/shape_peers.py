"""The other shape inference tools, each as a function from a model to the annotated model."""

import contextlib
import io
import logging
from collections.abc import Callable
from typing import cast

import onnx

logging.disable(logging.CRITICAL)


def by_onnx(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def by_runtime(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    with contextlib.redirect_stdout(io.StringIO()):
        return cast(onnx.ModelProto, SymbolicShapeInference.infer_shapes(model, auto_merge=True))


def by_onnx_shape_inference(model: onnx.ModelProto) -> onnx.ModelProto:
    import onnx_ir
    import onnx_shape_inference

    inferred = onnx_shape_inference.infer_symbolic_shapes(onnx_ir.from_proto(model), warn_on_missing=False)
    return cast(onnx.ModelProto, onnx_ir.to_proto(inferred))


PEERS: dict[str, Callable[[onnx.ModelProto], onnx.ModelProto]] = {
    "onnx": by_onnx,
    "ONNX Runtime symbolic": by_runtime,
    "onnx-shape-inference": by_onnx_shape_inference,
}
