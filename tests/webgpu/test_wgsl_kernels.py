"""The kernels against the reference backend, on an adapter that allows as little as WebGPU lets it."""

import os

import pytest
from adapter import ODD, WEBGPU

import layer_trials
import long_trials
import operator_trials
from device_runs import run_trials
from installed_devices import needs_adapter
from trials import Dice, Fixed, Trial, build, run_words

pytestmark = needs_adapter
each_kind = pytest.mark.parametrize("kind", ["cpu", "gpu"])

ROUNDS = int(os.environ.get("ONNXRAY_ROUNDS", 4))
LACKING = {"TopK", "LRN", "GridSample", "ReverseSequence", "TensorScatter", "EmbedLayerNormalization", "DFT", "STFT"}
LACKING |= {"RNN", "GRU", "LSTM"}
FAMILIES = [*operator_trials.FAMILIES, layer_trials.products, layer_trials.convolutions, layer_trials.elements]
FAMILIES = [family for family in FAMILIES if family not in (operator_trials.recurrent, operator_trials.cell_functions)]


def compare(folder, trials, kind, **variables):
    own = [trial for trial in trials if trial.op_type not in LACKING]
    WEBGPU.assert_trials_like_reference(folder, own, **WEBGPU.with_kernels(kind), **variables)


@each_kind
@pytest.mark.parametrize("family", FAMILIES)
def test_kernels_agree_with_the_reference(tmp_path, family, kind):
    dice = Dice(11 if kind == "cpu" else 12)
    compare(tmp_path, [trial for _ in range(ROUNDS) for trial in family(dice)], kind, **ODD, ODD_BINDING=str(1 << 27))


@each_kind
def test_sums_of_bytes_are_exact(tmp_path, kind):
    compare(tmp_path, layer_trials.integer_layers(Dice(7), 12), kind)


@pytest.mark.parametrize("family", [long_trials.lines, long_trials.scans, long_trials.products])
def test_long_axes_are_worked_on_in_parts(tmp_path, family):
    compare(tmp_path, family(Dice(3)), "cpu")


def test_a_long_loop_is_right_or_an_error(model_file):
    model = model_file("g (float[1,1,300,300] x) => (y) { y = LpPool <kernel_shape = [299,299]> (x) }")
    done = WEBGPU.run(model, "--compare", "reference", status=None)
    assert done.returncode == 0 or "needs longer loops than this WebGPU driver allows" in done.stderr


@each_kind
@pytest.mark.parametrize("family", [layer_trials.convolutions, operator_trials.normalizations])
def test_half_storage(tmp_path, family, kind):
    trials = [trial for trial in family(Dice(5)) if trial.op_type not in LACKING]
    run_words(tmp_path, *build(trials, 23)[:2])
    words = ["--inputs", tmp_path, "--precision", "fp16"]
    WEBGPU.assert_like_reference(tmp_path / "model.onnx", *words, tolerance=1e-2, **WEBGPU.with_kernels(kind))


def test_weights_that_unpack_beyond_one_buffer_are_cut_into_parts(tmp_path):
    dice = Dice(4)
    weights = [Fixed(layer_trials.bytes_of(dice, "uint8", 301, 4, 16)), Fixed(dice.tensor(301 * 4))]
    packing = {"K": 128, "N": 301, "bits": 4, "block_size": 32}
    trial = Trial("MatMulNBits", [dice.tensor(9, 128), *weights], packing, domain=operator_trials.MS)
    compare(tmp_path, [trial], "cpu", **ODD, ODD_BINDING="20000")


@pytest.mark.parametrize(
    ("trial", "message"), [case for case in operator_trials.OUT_OF_RANGE if case[0].op_type not in LACKING], ids=str
)
def test_an_index_out_of_range_is_an_error_at_its_node(tmp_path, trial, message):
    report = run_trials("webgpu", tmp_path, [trial], status=1).stderr
    assert message in report and f"{trial.op_type})" in report
