"""Runs models on the webgpu backend."""

from command import BUILD
from device_runs import Device

WEBGPU = Device("webgpu")
ODD = {"LD_PRELOAD": str(BUILD / "tests/plugins/libodd_adapter.so")}
