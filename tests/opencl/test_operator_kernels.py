"""The kernels other than products and element-wise ones, against the reference backend."""

import os

import numpy as np
import onnx
import pytest
from device import needs_device, needs_oclgrind
from onnx import numpy_helper
from operator_trials import FAMILIES, MS, attention, movement, recurrent

from command import ONNXRAY, onnxray
from trials import Dice, Trial, build, is_close, run_words

OPSET = 24
ROUNDS = int(os.environ.get("ONNXRAY_ROUNDS", 6))
SLOW = os.environ.get("ONNXRAY_SLOW_TESTS")

pytestmark = needs_device


def run_on(backend, folder, trials, kernels="cpu", tool=(), status=0):
    model, feeds, _ = build(trials, OPSET)
    for given in model.graph.input:  # proving symbolic shapes would take longer than the kernels
        for dim, size in zip(given.type.tensor_type.shape.dim, feeds[given.name].shape, strict=True):
            dim.dim_value = size
    words = [backend if word == "reference" else word for word in run_words(folder, model, feeds)]
    program, *before = (*tool, ONNXRAY)
    return onnxray(
        *before, *words, program=program, status=status, env=os.environ | {"ONNXRAY_OPENCL_KERNELS": kernels}
    )


def compare_family(folder, family, rounds, **options):
    """Gives what the run on the device wrote to standard error."""
    dice = Dice(11)
    trials = [trial for _ in range(rounds) for trial in family(dice)]
    owners = [trial for trial in trials for _ in range(trial.outputs)]

    def outputs():
        return [numpy_helper.to_array(onnx.load_tensor(folder / f"output_{n}.pb")) for n in range(len(owners))]

    run_on("reference", folder, trials)
    expected = outputs()
    done = run_on("opencl", folder, trials, **options)
    faults = [
        str(trial)
        for trial, got, want in zip(owners, outputs(), expected, strict=True)
        if (got.dtype, got.shape) != (want.dtype, want.shape) or not is_close(got, want, trial.tolerance)
    ]
    assert not faults, "\n".join(faults)
    return done.stderr


@pytest.mark.parametrize("family", FAMILIES)
def test_kernels_agree_with_the_reference(tmp_path, family):
    compare_family(tmp_path, family, ROUNDS)


@pytest.mark.parametrize("family", FAMILIES if SLOW else [movement, attention])
def test_kernels_for_gpus_agree_with_the_reference(tmp_path, family):
    compare_family(tmp_path, family, ROUNDS, kernels="gpu")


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
    report = run_on("opencl", tmp_path, [trial], status=1).stderr
    assert message in report
    assert f"({trial.op_type})" in report or f":{trial.op_type})" in report


def test_parameters_of_unlike_widths_are_refused(tmp_path):
    trial = Trial("InstanceNormalization", [HEADS, np.ones(2, np.float32), np.ones(2, np.float16)])
    assert "of one type" in run_on("opencl", tmp_path, [trial], status=1).stderr
