"""Checks the shapes that a model declares against runs of ONNX Runtime."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np
import onnx
import onnxruntime

from text_model import evaluate

Feeds = dict[str, Any]
Seen = dict[str, tuple[int, ...]]

# How tools that build on SymPy spell their results.
SYMPY = {"Min": min, "Max": max, "floor": math.floor, "ceiling": math.ceil, "Mod": lambda a, b: a % b, "Abs": abs}


def without_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with only its inputs' shapes."""
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return model


def observe(model: onnx.ModelProto, runs: list[Feeds]) -> list[Seen]:
    """The shape of each input and computed tensor of the main graph, in each run."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)
    results = (feeds | dict(zip(names, session.run(None, feeds), strict=True)) for feeds in runs)
    return [{name: value.shape for name, value in run.items() if isinstance(value, np.ndarray)} for run in results]


def size_of(dim: onnx.TensorShapeProto.Dimension, sizes: dict[str, int]) -> Any:
    """None if `sizes` do not decide it."""
    if dim.HasField("dim_value"):
        return dim.dim_value
    if dim.dim_param in sizes or not re.fullmatch(r"[\w\s+\-*/%(),]+", dim.dim_param):
        return sizes.get(dim.dim_param)
    try:
        return evaluate(dim.dim_param, SYMPY | sizes)
    except (NameError, SyntaxError):
        return None


def judge(annotated: onnx.ModelProto, runs: list[Seen]) -> dict[str, str]:
    """For each tensor: `exact`, `ranked`, `rankless` or `wrong`. A fresh name must keep its size throughout a run."""
    graph = annotated.graph
    declared = {value.name: value.type.tensor_type for value in [*graph.value_info, *graph.output]}
    computed = [name for node in graph.node for name in node.output if name in runs[0]]
    verdicts = {
        name: "exact" if name in declared and declared[name].HasField("shape") else "rankless" for name in computed
    }
    for seen in runs:
        given = {
            dim.dim_param: size
            for value in graph.input
            for dim, size in zip(value.type.tensor_type.shape.dim, seen.get(value.name, ()), strict=False)
            if dim.dim_param
        }
        learnt = dict(given)
        for name in computed:
            if verdicts[name] == "rankless":
                continue
            dims = declared[name].shape.dim
            if len(dims) != len(seen[name]):
                verdicts[name] = "wrong"
            for dim, size in zip(dims, seen[name], strict=False):
                claimed = size_of(dim, learnt)
                if claimed is None and dim.dim_param:
                    learnt[dim.dim_param] = size
                if claimed is not None and claimed != size:
                    verdicts[name] = "wrong"
                elif verdicts[name] == "exact" and size_of(dim, given) is None:
                    verdicts[name] = "ranked"
    return verdicts


def tally(verdicts: dict[str, str]) -> Counter[str]:
    return Counter(verdicts.values())
