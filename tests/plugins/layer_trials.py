"""Seeded products, convolutions and element-wise nodes with odd sizes, for the kernels of GPU backends."""

import numpy as np

from operator_trials import MS
from trials import Fixed, Trial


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
    rank = dice.number(1, 3)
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
        kernel = bytes_of(dice, w, groups * filters, channels, *dice.numbers(rank, 1, 3))
        kernel = dice.pick(kernel, Fixed(kernel))
        zeros = Fixed(bytes_of(dice, w, *dice.pick((), (groups * filters,))))
        operands = [image, kernel, dice.maybe(bytes_of(dice, x)), dice.maybe(zeros)]
        yield Trial("ConvInteger", operands, sliding | {"pads": dice.numbers(2 * rank, 0, 2)})

        floats = dice.tensor(dice.pick(0, 1, 37, 20_000), low=dice.pick(-3, 0.5))
        floats[5:6] = dice.pick(0, np.nan)
        yield Trial("DynamicQuantizeLinear", [floats], outputs=3)
    # A float does not hold these sums.
    yield Trial("MatMulInteger", [np.full((2, 32_999), 255, np.uint8), np.full((32_999, 3), 255, np.uint8)])
