"""Models, and input sizes that choose among the kernels of a GPU backend."""

import numpy as np

from device_runs import normal
from text_model import parse_model

DECODER = parse_model(
    """g (float[batch,2,tokens,16] x, float[batch,2,past,16] cache, float[batch,1,tokens,1] bias)
    => (y, present, sums) {
    present = Concat <axis = 2> (cache, x)
    attended = Attention(x, present, present, bias)
    w = DequantizeLinear(numbers, scale) projected = MatMul(attended, w)
    turned = Transpose <perm = [0,1,3,2]> (projected)
    weights = Softmax <axis = 2> (turned)
    y = Add(weights, factors)
    sums = ReduceSum(y) }""",
    opset=23,
    numbers=np.random.default_rng(0).integers(-99, 99, (16, 5), np.int8),
    scale=np.array(0.1, np.float32),
    factors=normal(5, 1),
)
IMAGES = parse_model(
    """g (float[batch,3,height,width] x) => (y) <int64[4] sizes = {1, 4, 3, 3}> {
    c = Conv <auto_pad = "SAME_UPPER", strides = [2,2]> (x, w) y = Resize <mode = "linear"> (c, , , sizes) }""",
    w=normal(4, 3, 2, 2),
)


def decoder_inputs(batch, tokens, past):
    return {"x": (batch, 2, tokens, 16), "cache": (batch, 2, past, 16), "bias": (batch, 1, tokens, 1)}


DECODER_RUNS = [decoder_inputs(*sizes) for sizes in [(1, 1, 0), (1, 1, 1), (2, 7, 30), (1, 40, 0), (33000, 1, 2)]]
IMAGE_RUNS = [{"x": shape} for shape in [(1, 3, 6, 6), (1, 3, 1, 1), (2, 3, 33, 9)]]
