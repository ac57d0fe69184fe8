"""An input's default must fit its declaration, as onnx's inference and ONNX Runtime demand."""

import pytest
from onnx import TensorProto, helper

from command import refusal
from text_model import parse_model, shapes


def with_default(declared):
    model = parse_model(f"g ({declared} x) => (y) {{ y = Identity(x) }}", 21)
    model.graph.initializer.append(helper.make_tensor("x", TensorProto.FLOAT, [1, 3], [1, 2, 3]))
    return model


@pytest.mark.parametrize("declared", ["float[1, 1]", "float[3]", "int64[1, 3]", "seq(float[1, 3])"])
def test_a_default_that_does_not_fit_is_refused(model_file, declared):
    message = refusal("analyze", model_file(with_default(declared)))
    assert 'input "x"' in message and "its default is float[1, 3]" in message


def test_a_default_does_not_settle_a_named_size(annotated):
    assert shapes(annotated(with_default("float[1, n]")))["y"] == [1, "n"]
