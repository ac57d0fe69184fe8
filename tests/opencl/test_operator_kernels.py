"""The kernels other than products and element-wise ones, against the reference backend."""

import os

import pytest
from device import LLVMPIPE, assert_trials_like_reference, needs_device, needs_llvmpipe, needs_oclgrind

from device_runs import run_trials
from operator_trials import FAMILIES, OUT_OF_RANGE, attention, movement, recurrent
from trials import Dice

ROUNDS = int(os.environ.get("ONNXRAY_ROUNDS", 6))
SLOW = os.environ.get("ONNXRAY_SLOW_TESTS")

pytestmark = needs_device


def compare_family(folder, family, rounds, kernels="cpu", **options):
    dice = Dice(11)
    trials = [trial for _ in range(rounds) for trial in family(dice)]
    return assert_trials_like_reference(folder, trials, ONNXRAY_OPENCL_KERNELS=kernels, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_kernels_agree_with_the_reference(tmp_path, family):
    compare_family(tmp_path, family, ROUNDS)


@pytest.mark.parametrize("family", FAMILIES if SLOW else [movement, attention])
def test_kernels_for_gpus_agree_with_the_reference(tmp_path, family):
    compare_family(tmp_path, family, ROUNDS, kernels="gpu")


@needs_llvmpipe
@pytest.mark.parametrize("family", FAMILIES if SLOW else [movement, attention])
def test_kernels_on_a_second_driver_agree_with_the_reference(tmp_path, family):
    compare_family(tmp_path, family, 2, **LLVMPIPE)


@needs_oclgrind
@pytest.mark.parametrize("kernels", ["cpu", "gpu"] if SLOW else ["gpu"])
@pytest.mark.parametrize("family", FAMILIES if SLOW else [recurrent])
def test_no_race_and_no_stray_access(tmp_path, family, kernels):
    report = compare_family(tmp_path, family, 2, kernels=kernels, tool=("oclgrind", "--data-races"))
    assert "Kernel:" not in report, report[:2000]


@pytest.mark.parametrize(("trial", "message"), OUT_OF_RANGE, ids=str)
def test_an_index_out_of_range_is_an_error_at_its_node(tmp_path, trial, message):
    report = run_trials("opencl", tmp_path, [trial], status=1).stderr
    assert message in report
    assert f"({trial.op_type})" in report or f":{trial.op_type})" in report
