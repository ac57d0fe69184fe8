"""On random graphs, the prepared model gives the original's values in every run of ONNX Runtime that succeeds."""

import re

import numpy as np
import onnx
import pytest

from command import onnxray
from random_graphs import NAMES, peer
from test_random_graphs import SEEDS, observed


@pytest.mark.parametrize("words", ["", "--opset=11", "--target=wonnx"])
@pytest.mark.parametrize("seed", SEEDS)
def test_results_stay_at_random_sizes(seed, words, tmp_path):
    graph, runs = observed(seed, 20)
    model = graph.model()
    kept = graph.data[len(graph.inputs) :][1::2] + graph.sizes[-1:]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in dict.fromkeys(kept))
    onnx.save(model, tmp_path / "in.onnx")
    used = [name for name in NAMES if any(name in shape for shape in graph.inputs.values())]
    bound = {name: graph.home[name] for name in (used if "target" in words else used[: seed % 3])}
    dims = [f"--dim={name}={bound.get(name, f'{seed % 2}:')}" for name in used]
    done = onnxray("prepare", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *dims, *words.split(), status=None)
    if words and re.search("the model cannot be (converted|made to meet)", done.stderr):
        pytest.skip("a node has no other form")
    assert done.returncode == 0 and "settled" not in done.stderr

    before, after = peer(model), peer(onnx.load(tmp_path / "out.onnx"))
    products = [node for node in model.graph.node if node.op_type == "MatMul"]
    for sizes, values in runs:
        if products and any(value.size == 0 for value in values.values()):
            continue  # ONNX Runtime leaves a product over an empty axis uninitialized
        feeds = graph.feeds(sizes)
        if bound.items() <= sizes.items() and (wanted := before(feeds)):
            got = after(feeds)
            assert got is not None, f"the prepared model fails at {sizes}"
            for name, value in wanted.items():
                np.testing.assert_allclose(got[name], value, 1e-5, 1e-5, err_msg=f"{name} at {sizes}", strict=True)
