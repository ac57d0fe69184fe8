"""`why` fits a terminal, and --all leaves nothing out."""

import os
import re
import unicodedata

import pytest
from onnx import TensorProto, helper

from command import onnxray

STEPS = 60


def chain_of_long_names(stem):
    names = [f"/model/layers.{step}/{stem * 12}/Concat_output_{step}" for step in range(STEPS)]
    nodes = [helper.make_node("Concat", [a, "x"], [b], axis=0) for a, b in zip(["x", *names], names, strict=False)]
    nodes.append(helper.make_node("NonZero", [names[-1]], ["found"], name=stem * 100))
    nodes.append(helper.make_node("Split", ["found"], [f"part{n}" for n in range(30)], "split", axis=1, num_outputs=30))
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["length_" + stem * 20])
    graph = helper.make_graph(nodes, "g", [x], [helper.make_empty_tensor_value_info("part0")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), names


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


@pytest.mark.parametrize("width", [None, 40, 132])
@pytest.mark.parametrize("stem", ["attention", "注意"], ids=["ascii", "wide"])
def test_the_answer_fits_one_screen(model_file, stem, width):
    model, names = chain_of_long_names(stem)
    environment = os.environ | {"COLUMNS": str(width or "")}
    for value in [names[-1], "found", "split"]:
        lines = onnxray("why", model_file(model), value, env=environment).stdout.splitlines()
        assert len(lines) < 24 and max(map(columns, lines)) <= (width or 80)
        assert "--all" in lines[-1]


def test_the_first_and_the_last_step_stay(model_file):
    model, names = chain_of_long_names("attention")
    text = onnxray("why", model_file(model), names[-1], env=os.environ | {"COLUMNS": "80"}).stdout
    assert re.search(r"input  float.*\n +x\n", text) and re.search(rf"_{STEPS - 1}\s+=\s+Concat\(", text)


def test_all_shows_every_name_whole(model_file):
    model, names = chain_of_long_names("attention")
    text = onnxray("why", model_file(model), "found", "--all").stdout
    assert [name for name in names if f"{name} = Concat(" not in text] == []
