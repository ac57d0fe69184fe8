"""ONNX Runtime as a peer."""

from typing import Any

import onnx
import onnxruntime


def open_session(model: onnx.ModelProto) -> Any:
    """A quiet session on one thread, which runs the nodes as the model has them."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
