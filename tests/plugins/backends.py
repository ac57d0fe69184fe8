"""Runs a model on a backend, for tests of the numbers that it gives."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import onnxray
from installed_devices import GPU_BACKENDS
from text_model import parse_model

# Otherwise PoCL compiles each kernel a second time, for the size of its work-groups.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

on_tuned_backends = pytest.mark.parametrize("backend", ["cpu", *GPU_BACKENDS])


def model_with(text, opset=21, **weights):
    return parse_model(text, opset, **{name: np.float32(array) for name, array in weights.items()})


def run_on(backend, folder, model, **feeds):
    onnx.save(model, folder / "model.onnx")
    for index, (name, array) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"input_{index}.pb")
    data = ["--inputs", folder, "--outputs", folder, "--trace", folder / "trace.json"]
    onnxray("run", folder / "model.onnx", "--backend", backend, "--fallback", *data)
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{n}.pb")) for n in range(len(model.graph.output))]


def count_steps(folder):
    """Of the last `run_on` there."""
    return sum(event["ph"] == "X" for event in json.loads((folder / "trace.json").read_text())["traceEvents"])
