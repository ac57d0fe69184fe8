"""Two small networks with random weights, spelled as exporters do, so that `prepare` has much to change."""

import numpy as np
from onnx import numpy_helper

from text_model import parse_model


def with_weights(text, seed=0, opset=21, **shapes):
    model = parse_model(text, opset)
    numbers = np.random.default_rng(seed)
    for name, shape in shapes.items():
        array = numbers.uniform(0.5, 1.5, shape) if name.startswith("positive") else numbers.normal(0, 0.4, shape)
        model.graph.initializer.append(numpy_helper.from_array(np.float32(array), name))
    return model


ATTENTION = with_weights(
    """g (float[batch, seq, 8] x, float[batch, seq] mask) => (y)
      <int64[1] last = {-1}, int64[2] heads = {2, 4}, int64[2] rows = {-1, 8}, int64[2] middle = {1, 2},
       int64[1] at0 = {0}, int64[1] at2 = {2}, int64[1] at4 = {4},
       float two = {2}, float one = {1}, float half = {0.5}, float root = {1.4142135}, float tiny = {1e-5}> {
      mean = ReduceMean(x, last)  d = Sub(x, mean)  square = Pow(d, two)  variance = ReduceMean(square, last)
      padded = Add(variance, tiny)  deviation = Sqrt(padded)  z = Div(d, deviation)
      scaled = Mul(z, positive_gain)  n = Add(scaled, shift)
      lead = Shape <end = 2> (x)  target = Concat <axis = 0> (lead, heads)
      q0 = MatMul(n, wq)  q1 = Add(q0, bq)  q2 = Reshape(q1, target)  q3 = Transpose <perm = [0, 2, 1, 3]> (q2)
      q4 = Mul(q3, half)
      low = Slice(q4, at0, at2, last)  high = Slice(q4, at2, at4, last)  q = Concat <axis = -1> (high, low)
      k0 = MatMul(n, wk)  k1 = Reshape(k0, target)  k2 = Transpose <perm = [0, 2, 1, 3]> (k1)
      k = Transpose <perm = [0, 1, 3, 2]> (k2)
      scores = MatMul(q, k)  wide = Unsqueeze(mask, middle)  masked = Add(scores, wide)
      weights = Softmax <axis = -1> (masked)  mixed = MatMul(weights, k2)
      joined = Transpose <perm = [0, 2, 1, 3]> (mixed)  flat = Reshape(joined, rows)
      h = Gemm <transB = 1, alpha = 1.0> (flat, wo, bo)
      e0 = Div(h, root)  e1 = Erf(e0)  e2 = Add(e1, one)  e3 = Mul(h, e2)  gelu = Mul(e3, half)
      size = Shape(x)  back = Reshape(gelu, size)  y = Add(back, x)
    }""",
    **{"positive_gain": 8, "shift": 8, "wq": (8, 8), "bq": 8, "wk": (8, 8), "wo": (8, 8), "bo": 8},
)

CONVOLUTIONS = with_weights(
    """g (float[batch, 3, height, 6] x) => (y) <int64[8] border = {0, 0, 1, 1, 0, 0, 1, 1}> {
      framed = Pad <mode = "constant"> (x, border)
      c1 = Conv <strides = [1, 1], dilations = [1, 1]> (framed, w1, b1)
      normal = BatchNormalization <epsilon = 0.001> (c1, gamma, beta, mean, positive_variance)
      active = LeakyRelu <alpha = 0.1> (normal)
      c2 = Conv <pads = [1, 1, 1, 1], group = 2> (active, w2)
      scaled = Mul(c2, gain)  shifted = Sub(scaled, offset)  sum = Add(shifted, active)
      pooled = GlobalAveragePool(sum)  flat = Flatten <axis = 1> (pooled)
      product = MatMul(flat, w3)  y = Add(product, b3)
    }""",
    **{"w1": (4, 3, 3, 3), "b1": 4, "gamma": 4, "beta": 4, "mean": 4, "positive_variance": 4},
    **{"w2": (4, 2, 3, 3), "gain": (4, 1, 1), "offset": (4, 1, 1), "w3": (4, 4), "b3": 4},
)


def feeds(model, seed):
    """Random data, at sizes that grow with the seed."""
    numbers = np.random.default_rng(seed)
    sizes = {"batch": seed + 1, "seq": seed + 3, "height": seed + 4}
    shapes = {one.name: one.type.tensor_type.shape.dim for one in model.graph.input}
    return {
        name: np.float32(numbers.normal(size=[dim.dim_value or sizes[dim.dim_param] for dim in dims]))
        for name, dims in shapes.items()
    }
