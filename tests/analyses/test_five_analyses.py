import onnx

from command import ROOT
from notes import node_notes, value_notes


def test_the_worked_example(annotated):
    model = annotated(onnx.load(ROOT / "examples/five_analyses/model.onnx"))
    tags = dict.fromkeys(["two", "const_prod", "added", "relu_out", "Z"], "weight") | {"x_shape": "shape"}
    assert node_notes(model, "node_tag") == tags
    assert value_notes(model, "value_tag") == tags | {"X": "weight", "W": "weight"}
    assert node_notes(model, "constant") == {"two": "1", "const_prod": "1"}
    assert value_notes(model, "constant") == {"two": "1", "const_prod": "1", "W": "1"}
    assert node_notes(model, "inplace_reuse") == {"relu_out": "0:0:equal", "Z": "0:0:equal"}
    assert node_notes(model, "release_after") == {
        "const_prod": "two",
        "added": "const_prod",
        "relu_out": "added",
        "Z": "relu_out;x_shape",
    }
    assert node_notes(model, "release_after_shape_tag") == {"Z": "x_shape"}
    assert node_notes(model, "not_used_after") == {"const_prod": "W", "x_shape": "X"}
    assert node_notes(model, "lifetime_names_encoding") == {}


def test_a_deep_chain_needs_no_deep_stack(annotated):
    length = 20_000
    body = "\n".join(f"v{i + 1} = Neg(v{i})" for i in range(length))
    model = annotated(f"g (int64[2] v0, float[4] X) => (Y) {{ {body}\n Y = Reshape(X, v{length}) }}")
    assert value_notes(model, "value_tag")["v0"] == "shape"
    assert len(node_notes(model, "inplace_reuse")) == length - 1
