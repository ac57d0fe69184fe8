"""info, why, ops, help and completion."""

import re
import subprocess

import pytest

from command import onnxray, onnxray_json, refusal
from sample_models import BRANCHES, FIVE_ANALYSES, PATCHES, SCALED_LINEAR


def test_info_counts_operators_and_weights(model_file):
    found = onnxray_json("info", FIVE_ANALYSES)
    assert found["opsets"] == {"ai.onnx": 18}
    assert found["inputs"] == [{"name": "X", "type": "float[3, 4]"}]
    assert (found["nodes"], found["parameters"], found["weight_bytes"]) == (6, 5, 20)
    assert "5 parameters, 20 B" in onnxray("info", FIVE_ANALYSES).stdout
    assert onnxray_json("info", model_file(BRANCHES))["operators"] == {"If": 1, "Relu": 1, "Neg": 1}


def test_why_follows_a_shape_back_to_the_input(model_file):
    path = model_file(PATCHES)
    (found,) = onnxray_json("why", path, "squashed")["values"]
    steps = [step["value"] for step in found["steps"]]
    assert (steps[0], steps[-2:]) == ("X", ["patches", "squashed"]) and "target" in steps
    assert found["unknown"] == []
    assert onnxray("why", path, "fold").stdout.startswith("patches is float[batch, height // 4, 24]\n")
    assert 'did you mean "squashed"' in refusal("why", path, "squished")


def test_why_enters_subgraphs(model_file):
    (found,) = onnxray_json("why", model_file(BRANCHES), "Y")["values"]
    steps = [step["value"] for step in found["steps"]]
    assert steps[0] == "X" and steps[1] in ("a", "b") and steps[-1] == "Y"


@pytest.mark.parametrize(
    "inputs, nodes, place, advice",
    [
        ("float[n] X", "[odd] a = my.Thing(X) b = Relu(a) Y = Neg(b)", '"odd"', "a shape rule"),
        ("float[] X", "a = Relu(X) Y = Neg(a)", 'input "X"', "declare"),
        ("float[n] X", "[pick] a = NonZero(X) Y = Transpose(a)", '"pick"', "at most n"),
    ],
    ids=["no-rule", "no-rank", "data"],
)
def test_why_finds_where_knowledge_was_lost(model_file, inputs, nodes, place, advice):
    path = model_file(f"g ({inputs}) => (Y) {{ {nodes} }}")
    ((gap,),) = [found["unknown"] for found in onnxray_json("why", path, "Y")["values"]]
    assert place in gap["place"]
    assert advice in " ".join(onnxray("why", path, "Y").stdout.split())


def test_ops_lists_what_each_operator_has():
    relu = onnxray_json("ops", "ai.onnx:Relu")["operators"][-1]
    assert relu["shape_rule"] and relu["last_opset"] is None
    assert "reference" in relu["kernels"] and "may_overwrite" in relu["traits"]
    assert "com.example:ScaledLinear" in onnxray("ops", "--pipeline", SCALED_LINEAR.with_name("pipeline.yaml")).stdout
    assert 'did you mean "Softmax"' in refusal("ops", "Sofmax")


def test_each_command_has_help():
    assert re.fullmatch(r"onnxray \d+\.\d+\.\d+\n", onnxray("--version").stdout)
    commands = re.findall(r"^  ([a-z]+)  ", onnxray("--help").stdout, re.MULTILINE)
    assert {"analyze", "info", "why", "report", "plugins", "ops"} <= set(commands)
    for command in commands:
        assert f"Usage: onnxray {command}" in onnxray(command, "--help").stdout


@pytest.mark.parametrize(
    "line, offered",
    [
        ("ana", ["analyze"]),
        ("analyze m.onnx --fo", ["--format", "--fold"]),
        ("analyze m.onnx --format m", ["mermaid"]),
        ("analyze --pipeline c", []),
        ("completion z", ["zsh"]),
        ("check --backend ref", ["reference"]),
        ("run --backend-option wino", ["winograd=false"]),
    ],
)
def test_bash_completes(line, offered):
    script = onnxray("completion", "bash").stdout
    script += f'COMP_WORDS=(onnxray {line}); COMP_CWORD={len(line.split())}; _onnxray; echo "${{COMPREPLY[@]}}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split() == offered
