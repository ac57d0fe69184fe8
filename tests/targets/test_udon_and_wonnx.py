"""Each condition of the hand-kept profiles has a model that breaks it, and one that does not."""

import functools
import json
import math
import re
import tempfile
from pathlib import Path

import onnx
import pytest
import yaml
from udon_cases import CASES, INVALID, TAKEN

from command import ROOT, onnxray
from text_model import parse_model

PROFILES = ROOT / "config/targets"
DECLARATION = re.compile(r"(const |must )?(\w+)(\[[^]]*\])? (\w+)(?: = (\{[^}]*\}))?")


def build(text):
    opset, inputs, nodes = re.fullmatch(r"(?:@(\d+) )?\s*([^:]*):\s*(.*)", text, re.DOTALL).groups()
    given, stored = [], []
    for is_constant, type, shape, name, content in DECLARATION.findall(inputs):
        if is_constant:
            count = math.prod(json.loads(shape or "[]"))
            stored.append(f"{type}{shape} {name} = {content or '{' + ','.join('1' * count) + '}'}")
        else:
            given.append(f"{type}{shape} {name}")
    nodes = nodes if " = " in nodes else f"y = {nodes}"
    initializers = f"<{', '.join(stored)}>" if stored else ""
    return parse_model(f"g ({', '.join(given)}) => (y) {initializers} {{ {nodes} }}", int(opset or 21))


@functools.cache
def verdict(target, text):
    """TAKEN, INVALID, or the refusals."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(build(text), Path(folder) / "model.onnx")
        done = onnxray("check", Path(folder) / "model.onnx", "--target", target, "--json", status=None)
    if not done.stdout:
        assert done.returncode == 1 and "error: node " in done.stderr, done.stderr
        return INVALID
    refusals = json.loads(done.stdout)["refusals"]
    assert done.returncode == bool(refusals)
    return "\n".join(line for found in refusals for line in [found["message"], *found["notes"]]) or TAKEN


def variants(text, changes):
    yield text, TAKEN
    for change, expected in changes.items():
        changed = text
        for old, new in (step.split(" -> ") for step in change.split("; ")):
            assert old in changed, change
            changed = changed.replace(old, new)
        yield changed, expected
    for found in DECLARATION.finditer(text):
        if found[1] == "must ":
            as_input = f"{found[2]}{found[3] or ''} {found[4]}"
            yield text[: found.start()] + as_input + text[found.end() :], f'must be a constant, but "{found[4]}" is not'


TRIALS = [(target, *trial) for target, cases in CASES.items() for case in cases.items() for trial in variants(*case)]


@pytest.mark.parametrize(("target", "text", "expected"), TRIALS)
def test_udon(target, text, expected):
    found = verdict(target, text)
    assert found == expected if expected in (TAKEN, INVALID) else expected in (found or "")


def conditions(path):
    """For each condition of a profile, a pattern for the refusal that cites it."""

    def fields(node):
        return {key.value: value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}

    def items(node):
        return [] if node is None else node.value if isinstance(node, yaml.SequenceNode) else [node]

    def cited(node, start=""):
        return rf"^{start}.* \({path.name}:{node.start_mark.line + 1}\)$"

    for forms in fields(fields(yaml.compose(path.read_text()))["operators"]).values():
        for form in map(fields, items(forms)):
            yield from map(cited, items(form.get("require")))
            yield from (cited(name, f"{name.value} must be") for name in items(form.get("constant")))
            yield from (cited(types, "the type of") for types in fields(form.get("types")).values())
            if "opsets" in form and len(items(forms)) == 1:
                yield cited(form["opsets"], "the model has opset")


def test_no_condition_of_udon_goes_untried():
    refusals = "\n".join(verdict(target, text) or "" for target, text, _ in TRIALS)
    patterns = [
        pattern for path in [*PROFILES.glob("udon*.yaml"), *PROFILES.glob("udon/*")] for pattern in conditions(path)
    ]
    assert len(patterns) > 200
    assert [pattern for pattern in patterns if not re.search(pattern, refusals, re.MULTILINE)] == []


ON_ANY_INPUT = """Relu LeakyRelu HardSigmoid HardSwish Softplus Softsign Selu Celu Sin Exp Neg Abs Cos Erf Atan Floor
    Asinh Round Sign Shrink ThresholdedRelu Log Sqrt Reciprocal Ceil Tan Asin Acos Sinh Cosh Acosh Atanh""".split()
ON_FLOATS = "Elu Tanh Sigmoid Swish Mish Gelu Softmax LogSoftmax Hardmax Transpose Flatten Identity Squeeze".split()


def test_operators_without_conditions():
    model = "@24 float[2,4] x: y = Abs(x) " + " ".join(f"y{name} = {name}(x)" for name in ON_ANY_INPUT + ON_FLOATS)
    assert verdict("udon-gpu-float", model) is TAKEN
    assert len(verdict("udon-gpu-8bit", model).splitlines()) == len(ON_FLOATS)


def test_wonnx_takes_its_list_of_operators():
    assert len(yaml.safe_load((PROFILES / "wonnx.yaml").read_text())["operators"]) == 80
    assert verdict("wonnx", "float[2,4] x: a = Softmax(x)  b = Celu(a)  y = Min(a, b)") is TAKEN
    found = verdict("wonnx", "float[2,4] x: a = LogSoftmax(x)  b = Celu(a)  y = Max(a, b)")
    assert found == "the target has no operator LogSoftmax\nthe target has no operator Max"
