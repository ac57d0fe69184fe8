import os

import pytest

from device_runs import Device
from installed_devices import GPU_BACKENDS

# Otherwise PoCL compiles each kernel a second time, for the size of its work-groups.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")


@pytest.fixture(params=GPU_BACKENDS)
def device(request):
    return Device(request.param)
