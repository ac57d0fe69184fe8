"""Whether there is an OpenCL device to test on."""

import pytest

from command import onnxray


def _lacks_device() -> bool:
    """Any failure but the absence of a device or of the backend is a fault, and ends the tests that ask."""
    done = onnxray("devices", status=None)
    is_absent = "there is no OpenCL device" in done.stderr or '"opencl" is not installed' in done.stderr
    assert done.returncode == (1 if is_absent else 0), f"exit status {done.returncode}: {done.stderr}"
    return is_absent


needs_device = pytest.mark.skipif(_lacks_device(), reason="there is no OpenCL device")
