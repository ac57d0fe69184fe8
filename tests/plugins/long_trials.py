"""Nodes with axes that are longer than the 65,535 iterations at which llvmpipe ends a loop."""

import numpy as np

from operator_trials import MS, whole
from trials import Fixed, Trial, integers

LONG = 70_001


def rising(dice, *shape):
    """The largest elements come last."""
    return dice.tensor(*shape) + np.linspace(0, 9, np.prod(shape), dtype=np.float32).reshape(shape)


def lines(dice):
    for x in rising(dice, 1, 16 * LONG, 1), rising(dice, 1, LONG, 2):
        yield Trial("LogSoftmax", [x], {"axis": 1})
        yield Trial("ReduceMean", [x, integers(1)])
    x = rising(dice, 3, 8 * LONG)
    x[1, -1], x[2, -1] = np.nan, np.inf
    yield Trial("LayerNormalization", [x, dice.tensor(8 * LONG)], outputs=3)
    yield Trial("InstanceNormalization", [x[None], dice.tensor(3), dice.tensor(3)])


def scans(dice):
    x = rising(dice, 2, LONG)
    yield Trial("ArgMax", [x], {"axis": 1})
    yield Trial("Hardmax", [x])
    yield Trial("CumSum", [x, integers(1)], {"reverse": 1})
    yield Trial("TopK", [x, integers(5000)], outputs=2)
    yield Trial("ReduceSum", [whole(dice, 2, LONG), integers(1)])
    yield Trial("MatMul", [whole(dice, 2, LONG), whole(dice, LONG, 1)])
    places = whole(dice, 1, LONG, low=0, high=2)
    yield Trial("ScatterElements", [np.zeros((1, 3), np.int64), places, places], {"axis": 1, "reduction": "add"})


def products(dice):
    yield Trial("MatMul", [dice.tensor(7, LONG) / 99, dice.tensor(LONG, 17)])
    yield Trial("Conv", [dice.tensor(1, 1500, 12, 12) / 99, Fixed(dice.tensor(2, 1500, 3, 3))], {"pads": [1] * 4})
    yield Trial("Conv", [dice.tensor(1, 2, 5000), Fixed(dice.tensor(2, 1, 31))], {"group": 2})
    yield Trial("Attention", [dice.tensor(1, 1, 2, 16), dice.tensor(1, 1, LONG, 16), rising(dice, 1, 1, LONG, 16)])
    blocks = 2200
    weights = [Fixed(whole(dice, 3, blocks, 16, low=0, high=255, dtype=np.uint8)), Fixed(dice.tensor(3 * blocks) / 999)]
    for rows in 1, 7:
        packing = {"K": 32 * blocks, "N": 3, "bits": 4, "block_size": 32}
        yield Trial("MatMulNBits", [dice.tensor(rows, 32 * blocks), *weights], packing, domain=MS)


def cells(dice):
    for steps, hidden in (700, 33), (2, 300):
        weights = [dice.tensor(2, 3 * hidden, 2), dice.tensor(2, 3 * hidden, hidden) / hidden]
        attributes = {"hidden_size": hidden, "direction": "bidirectional"}
        yield Trial("GRU", [dice.tensor(steps, 1, 2), *weights], attributes, outputs=2)


def windows(dice):
    yield Trial("MaxPool", [dice.tensor(1, 1, 100, 100)], {"kernel_shape": [9, 9]}, outputs=2)
    yield Trial("AveragePool", [rising(dice, 1, 19, 270, 270)], {"kernel_shape": [269, 269], "pads": [1, 0, 0, 0]})
    yield Trial("Conv", [dice.tensor(1, 2, LONG + 2) / 99, Fixed(dice.tensor(2, 1, LONG))], {"group": 2})
    yield Trial("GlobalMaxPool", [rising(dice, 1, 2, 300, 300)])
    yield Trial("Add", [dice.tensor(LONG, 2), dice.tensor(2)])


FAMILIES = [lines, scans, products, cells, windows]
