"""Prepares a model, and holds the result against onnx's checker and against the original in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

from command import onnxray
from plain_runtime import open_session
from text_model import graphs, parse_model

onnxruntime.set_default_logger_severity(4)


def random_inputs(model, sizes, random):
    inputs = {}
    defaults = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim]
        kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = random.standard_normal(shape) if kind.kind == "f" else random.integers(0, 2, shape)
        if value.name not in defaults:
            inputs[value.name] = np.asarray(data, kind)
    return inputs


def with_weights(text, opset=21, **shapes):
    """The model with a random positive initializer of each of these shapes."""
    draw = np.random.default_rng(1).uniform
    return parse_model(text, opset, **{name: np.float32(draw(0.5, 2, shape)) for name, shape in shapes.items()})


def prepare(folder, model, *words, opset=21, sizes=({"n": 1, "m": 1}, {"n": 2, "m": 3}, {"n": 5, "m": 4})):
    model = parse_model(model, opset) if isinstance(model, str) else model
    onnx.save(model, folder / "in.onnx")
    onnxray("prepare", folder / "in.onnx", "-o", folder / "out.onnx", *words)
    result = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(result)
    assert [value.name for value in result.graph.output] == [value.name for value in model.graph.output]
    before, after, random = open_session(model), open_session(result), np.random.default_rng(0)
    assert [value.name for value in after.get_inputs()] == [value.name for value in before.get_inputs()]
    for binding in sizes:
        inputs = random_inputs(model, binding, random)
        for got, wanted in zip(after.run(None, inputs), before.run(None, inputs), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)
    return result


def ops(model):
    """The operators of all graphs, as one string."""
    return " ".join(node.op_type for graph in graphs(model.graph) for node in graph.node)


def constant(model, name):
    (tensor,) = [tensor for tensor in model.graph.initializer if tensor.name == name]
    return onnx.numpy_helper.to_array(tensor).tolist()
