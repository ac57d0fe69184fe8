"""Runs models on the opencl backend."""

import os
import shutil
from pathlib import Path

import pytest

from device_runs import Device
from installed_devices import needs_device as needs_device

# Selects Mesa's driver, which lists its device only when asked to.
LLVMPIPE = {"RUSTICL_ENABLE": "llvmpipe", "ONNXRAY_DEVICE": "llvmpipe"}

needs_oclgrind = pytest.mark.skipif(shutil.which("oclgrind") is None, reason="Oclgrind is not installed")
needs_llvmpipe = pytest.mark.skipif(
    "OCL_ICD_VENDORS" in os.environ or not any(Path("/etc/OpenCL/vendors").glob("rusticl*.icd")),
    reason="mesa-opencl-icd is not installed, or is left out",
)

_OPENCL = Device("opencl")
on_device = _OPENCL.run
assert_like_reference = _OPENCL.assert_like_reference
assert_trials_like_reference = _OPENCL.assert_trials_like_reference
assert_exact = _OPENCL.assert_exact
result = _OPENCL.result
