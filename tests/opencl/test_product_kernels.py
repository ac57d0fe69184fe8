"""Products, convolutions and element-wise operators with odd sizes, against the reference backend."""

import pytest
from device import LLVMPIPE, assert_like_reference, needs_device, needs_llvmpipe, needs_oclgrind

from layer_trials import convolutions, elements, products
from trials import Dice, build, run_words

pytestmark = needs_device


def compare(folder, family, rounds, *words, **options):
    dice = Dice(5)
    model, feeds, _ = build([trial for _ in range(rounds) for trial in family(dice)], 21)
    run_words(folder, model, feeds)
    return assert_like_reference(folder / "model.onnx", "--inputs", folder, *words, **options)


@pytest.mark.parametrize("family", [products, convolutions, elements])
def test_kernels_for_cpus(tmp_path, family):
    compare(tmp_path, family, 8, ONNXRAY_OPENCL_KERNELS="cpu")


@pytest.mark.parametrize("family", [products, convolutions])
def test_kernels_for_gpus(tmp_path, family):
    compare(tmp_path, family, 8, ONNXRAY_OPENCL_KERNELS="gpu")


@needs_llvmpipe
@pytest.mark.parametrize("family", [convolutions, elements])
def test_kernels_on_a_second_driver(tmp_path, family):
    compare(tmp_path, family, 2, **LLVMPIPE)


def test_half_storage(tmp_path):
    compare(tmp_path, convolutions, 2, "--precision", "fp16", tolerance=5e-3)


@needs_oclgrind
@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
@pytest.mark.parametrize("family", [products, convolutions])
def test_no_races_or_stray_accesses(tmp_path, family, kernels):
    log = tmp_path / "oclgrind.log"
    tool = ["oclgrind", "--data-races", "--check-api", "--log", log]
    compare(tmp_path, family, 1, tool=tool, ONNXRAY_OPENCL_KERNELS=kernels, ONNXRAY_CACHE_DIR=str(tmp_path))
    assert log.read_text() == ""
