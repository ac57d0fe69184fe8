"""A file whose nodes are out of order keeps its numbers, and is written in an order for which its claims hold."""

from command import onnxray_json, refusal
from notes import node_notes

UNSORTED = "g (float[2] X) => (Y) { Y = Add(a, b)  b = Relu(a)  a = Neg(X) }"


def test_the_claims_fit_the_order_that_is_written(annotated):
    model = annotated(UNSORTED)
    assert [node.output[0] for node in model.graph.node] == ["a", "b", "Y"]
    assert node_notes(model, "release_after") == {"Y": "a;b"}
    assert node_notes(model, "inplace_reuse") == {"Y": "0:0:equal"}


def test_the_plan_numbers_nodes_as_the_file_does(model_file):
    plan = onnxray_json("plan", model_file(UNSORTED))
    assert plan["order"] == [2, 1, 0]
    assert (plan["peak"]["node"], plan["peak"]["place"]) == (1, "node 1 (Relu)")


def test_so_do_errors(model_file):
    path = model_file("g (float[2] X, float[3] Z) => (Y) { Y = Add(a, Z)  a = Neg(X) }")
    assert "error: node 0 (Add)" in refusal("analyze", path)
