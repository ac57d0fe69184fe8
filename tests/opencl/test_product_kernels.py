"""Products, convolutions and element-wise operators with odd sizes, against the reference backend."""

import numpy as np
import pytest
from device import LLVMPIPE, assert_like_reference, needs_device, needs_llvmpipe, needs_oclgrind

from trials import Dice, Fixed, Trial, build, run_words

pytestmark = needs_device
MS = "com.microsoft"


def products(dice):
    rows, depth, columns = dice.pick(3, 9, 70), dice.pick(1, 5, 33), dice.pick(17, 32, 45)
    yield Trial("MatMul", [dice.tensor(2, 1, rows, depth), dice.tensor(3, depth, columns)])
    yield Trial("MatMul", [dice.tensor(2, rows, depth), Fixed(dice.tensor(depth, columns))])
    yield Trial("MatMul", [dice.tensor(depth), dice.tensor(2, depth, columns)])
    yield Trial("MatMul", [dice.tensor(rows, 0), dice.tensor(0, columns)])
    whole = [dice.random.integers(-99, 99, sizes) for sizes in ((2, rows, depth), (2, depth, columns))]
    yield Trial("MatMul", whole)
    yield Trial("Einsum", whole, {"equation": "bik,bkj->bji"})
    addend = dice.tensor(*dice.pick((), (columns,), (rows, 1), (rows, columns)))
    attributes = {"transA": 1, "transB": 1, "alpha": 0.5, "beta": 2.0}
    yield Trial("Gemm", [dice.tensor(depth, rows), dice.tensor(columns, depth), addend], attributes)
    swapped = {"transBatchA": 1, "transB": 1, "alpha": 3.0}
    yield Trial("FusedMatMul", [dice.tensor(rows, 2, depth), dice.tensor(2, columns, depth)], swapped, domain=MS)
    bits, blocks = dice.pick(2, 4), -(-depth // 16)
    packed = dice.random.integers(0, 256, (columns, blocks, 2 * bits), np.uint8)
    zeros = dice.maybe(dice.random.integers(0, 256, columns * -(-blocks * bits // 8), np.uint8))
    inputs = [dice.tensor(rows, depth), Fixed(packed), Fixed(dice.tensor(columns * blocks)), zeros]
    yield Trial("MatMulNBits", inputs, {"K": depth, "N": columns, "bits": bits, "block_size": 16}, domain=MS)


def convolutions(dice):
    rank = dice.number(1, 2)
    sliding = {"strides": dice.numbers(rank, 1, 2), "dilations": dice.numbers(rank, 1, 2)}
    sliding |= dice.pick({}, {"pads": dice.numbers(2 * rank, 0, 2)}, {"auto_pad": "SAME_LOWER"})
    for groups, channels, filters in (1, 3, 35), (2, 2, 17), (dice.pick(5, 19), 1, 1):
        x = dice.tensor(2, groups * channels, *dice.numbers(rank, 5, 7))
        parameters = [dice.tensor(groups * filters, channels, *dice.numbers(rank, 1, 3)), dice.tensor(groups * filters)]
        yield Trial("Conv", [x, *dice.pick(parameters, map(Fixed, parameters))], sliding | {"group": groups})
    pool = sliding | {"kernel_shape": [3] * rank, "ceil_mode": dice.number(0, 1)}
    yield Trial("GlobalAveragePool", [x])
    yield Trial("MaxPool", [x], pool)
    yield Trial("AveragePool", [x], pool | {"count_include_pad": dice.number(0, 1)})


def elements(dice):
    shape = [2, 3, dice.pick(2, 16, 37)]
    x = dice.tensor(*shape, low=-6, high=6)
    yield Trial("Sub", [x, dice.tensor(*[dice.pick(1, size) for size in shape])])
    yield Trial("Add", [dice.tensor(3, 4100), dice.tensor(3, 1)])
    yield Trial("Sub", [dice.tensor(2, 37, 3), dice.tensor(dice.pick(1, 2), 1, 3)])
    yield Trial("Gelu", [x])
    yield Trial("Where", [x > 0, x, dice.tensor(3, 1)])
    lowest = np.iinfo(np.int64).min
    yield Trial("Div", [np.array([7, -7, lowest]), np.array([-2, 2, -1])])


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
