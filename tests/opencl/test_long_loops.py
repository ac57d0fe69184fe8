"""Axes that are longer than the 65,535 iterations at which llvmpipe ends a work item's loops."""

import pytest
from device import LLVMPIPE, assert_trials_like_reference, needs_device, needs_llvmpipe, on_device

from long_trials import FAMILIES, cells, lines, products, windows
from trials import Dice


@needs_device
@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
@pytest.mark.parametrize("family", [lines, products, cells, windows])
def test_work_in_parts_agrees_with_the_reference(tmp_path, family, kernels):
    assert_trials_like_reference(tmp_path, list(family(Dice(3))), ONNXRAY_OPENCL_KERNELS=kernels)


@needs_llvmpipe
@pytest.mark.parametrize("family", FAMILIES)
def test_llvmpipe_cuts_no_loop_short(tmp_path, family):
    assert_trials_like_reference(tmp_path, list(family(Dice(3))), **LLVMPIPE)


@needs_llvmpipe
def test_a_loop_that_is_cut_short_is_an_error(model_file):
    model = model_file("g (float[1,1,300,300] x) => (y) { y = LpPool <kernel_shape = [299,299]> (x) }")
    assert "needs longer loops than this OpenCL driver allows" in on_device(model, status=1, **LLVMPIPE).stderr
