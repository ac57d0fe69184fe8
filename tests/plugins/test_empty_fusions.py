"""What a backend fuses is right for empty tensors too."""

import numpy as np
import pytest

from backends import model_with, on_tuned_backends, run_on
from trials import runtime

WEIGHTS = {"w": (16, 16, 3, 3), "d": (16, 1, 3, 3), "row": (16,), "square": (16, 16), "number": ()}
PADS = "pads = [2, 2, 2, 2]"
LAST = "t = Transpose <perm = [0, 2, 3, 1]> (x) "


@on_tuned_backends
@pytest.mark.parametrize(
    "body",
    [
        f"c = Conv <{PADS}> (x, w, row) n = BatchNormalization(c, row, row, row, row) y = Relu(n)",
        f"c = Conv <{PADS}, group = 16> (x, d, row) s = Sigmoid(c) y = Mul(c, s)",
        "n = BatchNormalization(x, row, row, row, row) y = Mul(n, number)",
        LAST + "p = MatMul(t, square) a = Add(p, row) y = Add(a, t)",
        "k = Transpose <perm = [0, 1, 3, 2]> (x) s = MatMul(x, k) q = Div(s, number) p = Softmax(q) y = MatMul(p, x)",
        "m = ReduceMean <axes = [3]> (x) e = Sub(x, m) q = Mul(e, e) v = ReduceMean <axes = [3]> (q) "
        "a = Add(v, number) r = Sqrt(a) y = Div(e, r)",
    ],
    ids=["convolution", "depthwise", "scale and shift", "linear", "attention", "normalization"],
)
def test_each_axis_may_be_empty(tmp_path, backend, body):
    random = np.random.default_rng(0)
    weights = {name: random.uniform(0.5, 1, shape) for name, shape in WEIGHTS.items()}
    model = model_with(f"g (float[n, 16, h, v] x) => (y) {{ {body} }}", 17, **weights)
    for n, h, v in [(0, 3, 2), (2, 0, 3), (2, 3, 0)]:
        x = np.float32(random.standard_normal((n, 16, h, v)))
        (got,), (wanted,) = run_on(backend, tmp_path, model, x=x), runtime(model, {"x": x})
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)
