"""Whether there is an OpenCL device, or a WebGPU adapter, to test on."""

import pytest

from command import onnxray


def _lacks_device(backend: str, absence: str) -> bool:
    """Any failure but the absence of a device or of the backend is a fault, and ends the tests that ask."""
    done = onnxray("devices", "--backend", backend, status=None)
    is_absent = absence in done.stderr or f'"{backend}" is not installed' in done.stderr
    assert done.returncode == (1 if is_absent else 0), f"exit status {done.returncode}: {done.stderr}"
    return is_absent


def _needs(backend: str, absence: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(_lacks_device(backend, absence), reason=absence)


needs_device = _needs("opencl", "there is no OpenCL device")
needs_adapter = _needs("webgpu", "there is no WebGPU adapter")
LACKS_ADAPTER: bool = needs_adapter.args[0]
GPU_BACKENDS = [pytest.param("opencl", marks=needs_device), pytest.param("webgpu", marks=needs_adapter)]
