"""Products and convolutions of bytes, against the reference backend."""

import pytest
from device import LLVMPIPE, assert_trials_like_reference, needs_device, needs_llvmpipe, needs_oclgrind

from layer_trials import integer_layers
from trials import Dice

pytestmark = needs_device


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_sums_are_exact(tmp_path, kernels):
    assert_trials_like_reference(tmp_path, list(integer_layers(Dice(7), 24)), ONNXRAY_OPENCL_KERNELS=kernels)


@needs_llvmpipe
def test_sums_are_exact_on_a_second_driver(tmp_path):
    assert_trials_like_reference(tmp_path, list(integer_layers(Dice(8), 3)), **LLVMPIPE)


@needs_oclgrind
@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_no_race_and_no_stray_access(tmp_path, kernels):
    trials = list(integer_layers(Dice(9), 2))[:-1]
    tool = ("oclgrind", "--data-races")
    assert "Kernel:" not in assert_trials_like_reference(tmp_path, trials, tool=tool, ONNXRAY_OPENCL_KERNELS=kernels)
