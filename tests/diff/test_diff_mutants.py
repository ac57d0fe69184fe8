"""No changed model is called equal, unless ONNX Runtime gives the same outputs for it.

ONNXRAY_SEEDS=FIRST:END tries other mutants.
"""

import json
import os

import onnx
import pytest
from networks import ATTENTION, CONVOLUTIONS, feeds

from command import onnxray
from mutants import agree, mutant_of, peer_outputs

SEEDS = range(*map(int, os.environ.get("ONNXRAY_SEEDS", "0:30").split(":")))
each_network = pytest.mark.parametrize("model", [ATTENTION, CONVOLUTIONS], ids=["attention", "convolutions"])


def prepared(model, model_file):
    path = model_file(model)
    onnxray("prepare", path, "-o", path)
    return onnx.load(path)


@each_network
def test_a_prepared_model_is_proved_in_both_directions(model, model_file, diff):
    other = prepared(model, model_file)
    assert len(other.graph.node) < 0.8 * len(model.graph.node)
    for found in (diff(model, other), diff(other, model)):
        assert (found["verdict"], found["up_to_rounding"], found["runs"]) == ("equal", True, [])


@each_network
@pytest.mark.parametrize("prepares", [False, True], ids=["as it is", "prepared"])
def test_no_mutant_is_falsely_equal(model, prepares, model_file):
    runs = [feeds(model, seed) for seed in range(3)]
    wanted = peer_outputs(model, runs)
    assert None not in wanted
    original, source, verdicts = model_file(model), prepared(model, model_file) if prepares else model, []
    for seed in SEEDS:
        mutant, what = mutant_of(source, seed)
        found = json.loads(onnxray("diff", original, model_file(mutant), "--json", status=None).stdout)
        verdicts.append(found["verdict"])
        if found["verdict"] == "equal":
            assert agree(peer_outputs(mutant, runs), wanted, 1e-5 * found["up_to_rounding"]), f"seed {seed}: {what}"
    assert verdicts.count("differs") > len(SEEDS) / 2


@each_network
def test_a_swapped_operator_is_located(model, diff):
    swaps = {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Erf": "Tanh", "Softmax": "LogSoftmax"}
    for index, node in enumerate(model.graph.node):
        if node.op_type in swaps and node.output[0] != "padded":  # the sign of epsilon is below the tolerance
            mutant = onnx.ModelProto.FromString(model.SerializeToString())
            mutant.graph.node[index].op_type = swaps[node.op_type]
            found = diff(model, mutant)
            assert (found["verdict"], found["node"]) == ("differs", index)
            assert {entry["status"] for entry in found["nodes"][:index]} <= {"equal"}
            assert found["nodes"][index]["status"] == "differs"
