"""Runs models on the opencl backend."""

import os
import shutil

import pytest

from command import ONNXRAY, onnxray
from opencl_device import needs_device as needs_device

needs_oclgrind = pytest.mark.skipif(shutil.which("oclgrind") is None, reason="Oclgrind is not installed")


def on_device(model, *words, status=0, tool=(), **variables):
    """`variables` are added to the environment, and `tool` starts the command."""
    program, *before = (*tool, ONNXRAY)
    words = [*before, "run", model, "--backend", "opencl", *words]
    return onnxray(*words, program=program, status=status, env=os.environ | variables)


def assert_like_reference(model, *words, tolerance=1e-4, **options):
    return on_device(model, "--compare", "reference", "--tolerance", tolerance, *words, **options)
