"""Messages that are stored in several parts, and weights that are stored twice."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import first_output, onnxray, onnxray_json, refusal
from text_model import parse_model

MODEL = """
    g (float[n, 3] x, bool flag) => (float[] y) <float[3] w = {1, 2, 3}> {
      c = Constant<value = float[3] {4, 5, 6}>()
      s = Add(x, w)
      y = If(flag) <then_branch = yes () => (float[] a) { t = Mul(s, c)  a = Neg(t) },
                    else_branch = no () => (float[] b) { b = Sub(s, c) }>
    }"""


def in_parts(message, split):
    """The bytes of a message in which each field of a type in `split` has a part for each of its own fields."""
    parts = []
    for field, value in message.ListFields():
        if field.message_type is None:
            parts.append(type(message)(**{field.name: value}).SerializeToString())
            continue
        is_single = hasattr(value, "ListFields")
        for item in [value] if is_single else value:
            inner = in_parts(item, split)
            for part in inner if inner and is_single and field.message_type.name in split else [b"".join(inner)]:
                parts.append(varint(field.number * 8 + 2) + varint(len(part)) + part)
    return parts


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


@pytest.mark.parametrize("split", ["GraphProto", "TensorProto", "TypeProto Tensor", "SparseTensorProto"])
def test_a_message_in_parts_is_merged_as_protobuf_merges_it(model_file, tmp_path, split):
    model = parse_model(MODEL)
    values, indices = numpy_helper.from_array(np.float32([7])), numpy_helper.from_array(np.array([1]))
    sparse = helper.make_sparse_tensor(values, indices, [3])
    model.graph.node.append(helper.make_node("Constant", [], ["sparse"], sparse_value=sparse))
    model.graph.output.add(name="sparse")
    whole, parted = model_file(model), tmp_path / "parted.onnx"
    parted.write_bytes(b"".join(in_parts(model, split.split())))
    assert parted.read_bytes() != whole.read_bytes()
    assert onnx.load(parted) == model

    data = ["-i", "x=1,1,1", "-i", "flag=true"]
    assert onnxray_json("run", parted, *data)["outputs"] == onnxray_json("run", whole, *data)["outputs"]
    for path in whole, parted:
        onnxray("analyze", path, "-o", path)
    assert onnx.load(parted) == onnx.load(whole)


def test_weights_may_follow_the_model_in_a_part_of_their_own(model_file, tmp_path):
    path = model_file("g (float[2] x) => (float[2] y) { y = Add(x, w) }")
    (tmp_path / "w.data").write_bytes(np.float32([10, 20]).tobytes())
    more = onnx.ModelProto()
    weight = more.graph.initializer.add(name="w", data_type=1, dims=[2], data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="w.data")
    path.write_bytes(path.read_bytes() + more.SerializeToString())
    assert first_output(path, "-i", "1,2") == [11, 22]


def test_a_damaged_part_is_not_passed_over(model_file):
    path = model_file(MODEL)
    path.write_bytes(b"\x3a\x02\x0a\x7f" + path.read_bytes())
    assert "damaged" in refusal("info", path)


def test_a_weight_that_is_stored_twice_is_taken_once(model_file):
    model = parse_model("g (float[2] x) => (float[2] y) <float[2] w = {10, 20}> { y = Add(x, w) }")
    model.graph.initializer.extend([numpy_helper.from_array(np.float32([10, 20]), "w"), model.graph.initializer[0]])
    path = model_file(model)
    assert first_output(path, "-i", "1,2") == [11, 22]
    onnxray("analyze", path, "-o", path)
    assert [weight.name for weight in onnx.load(path).graph.initializer] == ["w"]


@pytest.mark.parametrize("other", [np.float32([10, 21]), np.float32([[10, 20]]), np.float32([10, 20]).view(np.int32)])
def test_two_weights_of_one_name_that_differ_are_refused(model_file, other):
    model = parse_model("g (float[2] x) => (float[2] y) <float[2] w = {10, 20}> { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(other, "w"))
    assert 'tensor "w": it is stored twice, with different contents' in refusal("analyze", model_file(model))
