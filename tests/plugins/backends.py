"""Runs a model on a backend, for tests of the numbers that it gives."""

import os

import numpy as np
import pytest

from command import onnxray
from installed_devices import GPU_BACKENDS
from run_files import load_array
from text_model import parse_model
from trials import run_words

# Otherwise PoCL compiles each kernel a second time, for the size of its work-groups.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

on_tuned_backends = pytest.mark.parametrize("backend", ["cpu", *GPU_BACKENDS])


def model_with(text, opset=21, **weights):
    return parse_model(text, opset, **{name: np.float32(array) for name, array in weights.items()})


def run_on(backend, folder, model, **feeds):
    onnxray(*run_words(folder, model, feeds, backend), "--fallback", "--trace", folder / "trace.json")
    return [load_array(folder / f"output_{n}.pb") for n in range(len(model.graph.output))]
