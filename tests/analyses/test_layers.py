"""`find_layers`, as `cost` reports it. No node here has a name."""

import random
import re

import numpy as np
import pytest
from onnx import numpy_helper

from command import onnxray_json
from text_model import parse_model

RESIDUAL = "a# = MatMul(h#, w#) r# = Relu(a#) b# = MatMul(r#, v#) h@ = Add(b#, h#)"


def stacked(layer, count, before="h0 = Identity(x)", after="y = Softmax(h#)"):
    """In a layer, # is its number and @ the next. Each w... and v... is a matrix."""
    layers = [layer.replace("#", str(i)).replace("@", str(i + 1)) for i in range(count)]
    body = " ".join([before, *layers, after.replace("#", str(count))])
    model = parse_model(f"g (float[4, 4] x, float[4, 4] mask) => (y) {{ {body} }}")
    for name in sorted(set(re.findall(r"\b[wv]\w+", body))):
        model.graph.initializer.append(numpy_helper.from_array(np.ones((4, 4), np.float32), name))
    return model


@pytest.fixture
def layers(model_file):
    """The values that each layer of each stack gives."""

    def find(model):
        stacks = onnxray_json("cost", model_file(model))["stacks"]
        return [[{model.graph.node[i].output[0] for i in layer["nodes"]} for layer in stack] for stack in stacks]

    return find


def expected(stems, count):
    return [{f"{stem}{i}" for stem in stems.split()} | {f"h{i + 1}"} for i in range(count)]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_in_the_file_does_not_matter(layers, seed):
    model = stacked(RESIDUAL, 2 + seed)
    nodes = list(model.graph.node)
    random.Random(seed).shuffle(nodes)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    assert layers(model) == [expected("a r b", 2 + seed)]


def test_a_layer_has_its_own_side_work_and_not_what_all_share(layers):
    layer = (
        "t# = Transpose(w#) m# = Abs(shared) a# = MatMul(h#, t#) s# = Shape(a#) b# = Reshape(a#, s#) h@ = Add(m#, b#)"
    )
    assert layers(stacked(layer, 3, "shared = Neg(mask) h0 = Identity(x)")) == [expected("t m a s b", 3)]


def test_the_first_layer_is_found_though_a_shared_bias_lies_in_it(layers):
    layer = "a# = MatMul(h#, w#) b# = Add(a#, bias) r# = Tanh(b#) h@ = Add(h#, r#)"
    model = stacked(layer, 4, "e = MatMul(x, we) h0 = Relu(e) bias = MatMul(mask, wb)")
    assert layers(model) == [expected("a b r", 4)]


def test_a_layer_ends_in_its_norm_where_the_stem_does_too(layers):
    layer = "a# = MatMul(h#, w#) b# = Add(a#, h#) h@ = LpNormalization(b#)"
    assert layers(stacked(layer, 2, "e = Gemm(x, we) h0 = LpNormalization(e)")) == [expected("a b", 2)]


def test_two_stacks(layers):
    second = "p = Gemm(h#, wp) k0 = Tanh(p) q = Gemm(k0, wq) k1 = Tanh(q) y = Neg(k1)"
    assert layers(stacked(RESIDUAL, 3, after=second)) == [expected("a r b", 3), [{"p", "k0"}, {"q", "k1"}]]


def test_branches_side_by_side_and_unlike_attributes_are_no_layers(layers):
    assert layers(stacked("a# = MatMul(x, w#) r# = Relu(a#)", 3, "", "y = Sum(r0, r1, r2)")) == []
    assert layers(stacked("a# = MatMul(h#, w#) h@ = Softmax <axis = #> (a#)", 2, after="y = Neg(h#)")) == []
