"""Runs models on the opencl backend."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ONNXRAY, onnxray
from opencl_device import needs_device as needs_device
from text_model import parse_model
from trials import build, is_close, run_words

# Selects Mesa's driver, which lists its device only when asked to.
LLVMPIPE = {"RUSTICL_ENABLE": "llvmpipe", "ONNXRAY_DEVICE": "llvmpipe"}

needs_oclgrind = pytest.mark.skipif(shutil.which("oclgrind") is None, reason="Oclgrind is not installed")
needs_llvmpipe = pytest.mark.skipif(
    "OCL_ICD_VENDORS" in os.environ or not any(Path("/etc/OpenCL/vendors").glob("rusticl*.icd")),
    reason="mesa-opencl-icd is not installed, or is left out",
)


def with_weights(text, opset=21, **weights):
    model = parse_model(text, opset)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def on_device(model, *words, status=0, tool=(), **variables):
    """`variables` are added to the environment, and `tool` starts the command."""
    program, *before = (*tool, ONNXRAY)
    words = [*before, "run", model, "--backend", "opencl", *words]
    return onnxray(*words, program=program, status=status, env=os.environ | variables)


def assert_like_reference(model, *words, tolerance=1e-4, **options):
    return on_device(model, "--compare", "reference", "--tolerance", tolerance, *words, **options)


def traced_operators(model, folder):
    on_device(model, "--trace", folder / "trace.json")
    return [event["name"] for event in json.loads((folder / "trace.json").read_text())["traceEvents"]]


def run_trials(backend, folder, trials, tool=(), status=0, **variables):
    model, feeds, _ = build(trials, 24)
    for given in model.graph.input:  # proving symbolic shapes would take longer than the kernels
        for dim, size in zip(given.type.tensor_type.shape.dim, feeds[given.name].shape, strict=True):
            dim.dim_value = size
    program, *before = (*tool, ONNXRAY)
    words = run_words(folder, model, feeds, backend)
    return onnxray(*before, *words, program=program, status=status, env=os.environ | variables)


def assert_trials_like_reference(folder, trials, **options):
    """Gives what the run on the device wrote to standard error."""
    owners = [trial for trial in trials for _ in range(trial.outputs)]

    def outputs():
        return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{n}.pb")) for n in range(len(owners))]

    run_trials("reference", folder, trials)
    expected = outputs()
    done = run_trials("opencl", folder, trials, **options)
    faults = [
        str(trial)
        for trial, got, want in zip(owners, outputs(), expected, strict=True)
        if (got.dtype, got.shape) != (want.dtype, want.shape)
        or not (np.array_equal(got, want) if want.dtype.kind in "iub" else is_close(got, want, trial.tolerance))
    ]
    assert not faults, "\n".join(faults)
    return done.stderr
