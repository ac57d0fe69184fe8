"""Products and convolutions of bytes, against the reference backend."""

import numpy as np
import pytest
from device import (
    LLVMPIPE,
    assert_like_reference,
    assert_trials_like_reference,
    needs_device,
    needs_llvmpipe,
    needs_oclgrind,
    normal,
    traced_operators,
    with_weights,
)

from trials import Dice, Fixed, Trial

pytestmark = needs_device


def bytes_of(dice, dtype, *shape):
    return np.asarray(dice.random.integers(0, 256, shape, np.uint8)).view(dtype)


def integer_layers(dice, rounds):
    for _ in range(rounds):
        x, w = dice.pick((np.uint8, np.int8), (np.int8, np.uint8))
        rows, depth, columns = dice.pick(0, 1, 7, 70), dice.pick(0, 1, 5, 33), dice.pick(1, 17, 45)
        weights = [bytes_of(dice, w, depth, columns), bytes_of(dice, w, *dice.pick((), (columns,)))]
        matrix, zeros = dice.pick(weights, map(Fixed, weights))
        operands = [bytes_of(dice, x, 2, rows, depth), matrix, dice.maybe(bytes_of(dice, x)), dice.maybe(zeros)]
        yield Trial("MatMulInteger", operands)

        rank, (groups, channels, filters) = dice.number(1, 2), dice.pick((1, 3, 35), (1, 34, 2), (2, 3, 17), (5, 1, 1))
        sliding = {"strides": dice.numbers(rank, 1, 2), "dilations": dice.numbers(rank, 1, 2), "group": groups}
        image = bytes_of(dice, x, 2, groups * channels, *dice.numbers(rank, 5, 7))
        kernel = Fixed(bytes_of(dice, w, groups * filters, channels, *dice.numbers(rank, 1, 3)))
        zeros = Fixed(bytes_of(dice, w, *dice.pick((), (groups * filters,))))
        operands = [image, kernel, dice.maybe(bytes_of(dice, x)), dice.maybe(zeros)]
        yield Trial("ConvInteger", operands, sliding | {"pads": dice.numbers(2 * rank, 0, 2)})

        floats = dice.tensor(dice.pick(0, 1, 37, 20_000), low=dice.pick(-3, 0.5))
        floats[5:6] = dice.pick(0, np.nan)
        yield Trial("DynamicQuantizeLinear", [floats], outputs=3)
    # A float does not hold these sums.
    yield Trial("MatMulInteger", [np.full((2, 32_999), 255, np.uint8), np.full((32_999, 3), 255, np.uint8)])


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


@pytest.mark.parametrize("kernels", ["cpu", "gpu"])
def test_scales_and_what_follows_are_fused(model_file, tmp_path, kernels):
    text = """g (float[7,33] x, float[7,19] skip, float[2,3,6,5] image, int32[19,1,1] offsets) => (y, z) {
        q, scale, zero = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, w, zero, zeros)
        floats = Cast <to = 1> (sums)  both = Mul(scale, scales)  scaled = Mul(floats, both)
        biased = Add(scaled, bias)  added = Add(biased, skip)  y = Relu(added)
        p, step, middle = DynamicQuantizeLinear(image)  c = ConvInteger <pads = [1,0,1,2]> (p, filters, middle)
        moved = Add(c, offsets)  real = Cast <to = 1> (moved)  unit = Mul(step, one_scale)  z = Mul(real, unit) }"""
    dice = Dice(1)
    model = with_weights(
        text,
        w=bytes_of(dice, np.int8, 33, 19),
        zeros=bytes_of(dice, np.int8, 19),
        scales=normal(19) / 99,
        bias=normal(19),
        filters=bytes_of(dice, np.int8, 19, 3, 3, 2),
        one_scale=np.array(0.01, np.float32),
    )
    path = model_file(model)
    np.save(tmp_path / "offsets.npy", np.arange(-9000, 10_000, 1000, np.int32).reshape(19, 1, 1))
    given = ["--seed", 0, "-i", f"offsets={tmp_path / 'offsets.npy'}"]
    assert_like_reference(path, *given, tolerance=1e-5, ONNXRAY_OPENCL_KERNELS=kernels)
    others = {"DynamicQuantizeLinear", "Transpose"}
    assert set(traced_operators(path, tmp_path)) - others == {"IntegerLinear", "IntegerConv"}
