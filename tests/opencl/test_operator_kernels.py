"""The kernels other than products and element-wise ones, against the reference backend."""

import os

import numpy as np
import pytest
from device import LLVMPIPE, assert_trials_like_reference, needs_device, needs_llvmpipe, needs_oclgrind, run_trials
from operator_trials import FAMILIES, MS, attention, movement, recurrent

from trials import Dice, Trial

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


DATA = np.zeros((3, 4), np.float32)
HEADS = np.zeros((1, 2, 4), np.float32)


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        (Trial("Gather", [DATA, np.array([0, 3])]), "out of range for an axis of size 3"),
        (Trial("GatherElements", [DATA, np.array([[-(2**63)]])]), "out of range"),
        (Trial("GatherND", [DATA, np.array([[0, 4]])]), "out of range"),
        (Trial("ScatterND", [DATA, np.array([[2**40]]), DATA[:1]]), "out of range"),
        (Trial("ScatterElements", [DATA, np.array([[-4]]), DATA[:1, :1]]), "out of range"),
        (Trial("TensorScatter", [HEADS, HEADS, np.array([1])]), "does not fit the cache"),
        (Trial("ReverseSequence", [DATA, np.array([1, 1, 4, 1])]), "not from 0 to 3"),
        (Trial("RotaryEmbedding", [HEADS, np.array([2]), DATA[:, :2], DATA[:, :2]], domain=MS), "outside the 3 rows"),
    ],
    ids=str,
)
def test_an_index_out_of_range_is_an_error_at_its_node(tmp_path, trial, message):
    report = run_trials("opencl", tmp_path, [trial], status=1).stderr
    assert message in report
    assert f"({trial.op_type})" in report or f":{trial.op_type})" in report


def test_parameters_of_unlike_widths_are_refused(tmp_path):
    trial = Trial("InstanceNormalization", [HEADS, np.ones(2, np.float32), np.ones(2, np.float16)])
    assert "of one type" in run_trials("opencl", tmp_path, [trial], status=1).stderr
