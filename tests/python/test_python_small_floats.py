import ml_dtypes
import numpy as np
import pytest

import onnxray
from text_model import parse_model


@pytest.mark.parametrize(("number", "kind"), [(27, ml_dtypes.float6_e2m3fn), (28, ml_dtypes.float6_e3m2fn)])
def test_six_bit_floats_go_in_and_come_out(number, kind):
    model = parse_model(f"g (float[n] x) => (y, z) {{ y = Cast<to = 1>(x)  z = Cast<to = {number}>(y) }}", 28)
    model.graph.input[0].type.tensor_type.elem_type = number
    x = np.arange(63, dtype=np.uint8).view(kind)
    y, z = onnxray.Session(model).run({"x": x}).values()
    np.testing.assert_array_equal(y, x.astype(np.float32))
    assert z.dtype == kind
    assert z.tobytes() == x.tobytes()
