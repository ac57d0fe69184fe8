"""A pipeline's `rules`."""

import numpy as np
import onnx
import onnxruntime
import pytest

from command import ROOT, first_output, onnxray, onnxray_json, refusal

EXAMPLE = ROOT / "examples/rules/pipeline.yaml"
MODEL = """g (float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}, float two = {2}> {
    i = Identity(x)  p = MatMul(i, w)  s = Add(b, p)  y = Pow(s, two) }"""


def test_the_example_runs_beside_the_default_rewrites(model_file, tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) <= 10
    found = onnxray_json("prepare", model_file(MODEL), "--pipeline", EXAMPLE, "-o", tmp_path / "out.onnx", "--verify")
    assert [(line["name"], line["changes"]) for line in found["rewrites"][:2]] == [("dense", 1), ("square", 1)]
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Gemm", "Mul"]
    session = onnxruntime.InferenceSession(tmp_path / "out.onnx", providers=["CPUExecutionProvider"])
    assert session.run(None, {"x": np.float32([[1, 1]])})[0].tolist() == [[81, 144]]


def test_a_listed_rule_runs_without_the_defaults(model_file, tmp_path):
    (tmp_path / "rules.yaml").write_text(EXAMPLE.read_text() + "passes: [square]\n")
    onnxray("prepare", model_file(MODEL), "--pipeline", tmp_path / "rules.yaml", "-o", tmp_path / "out.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Identity", "Gemm", "Mul"]


def test_run_applies_them_and_verify_catches_a_wrong_one(model_file, tmp_path):
    (tmp_path / "rules.yaml").write_text("rules:\n  wrong:\n    match: Pow(x, 2)\n    replace: Add(x, x)\n")
    words = [model_file(MODEL), "--pipeline", tmp_path / "rules.yaml"]
    assert first_output(*words, "-i", "x=1,1") == [[18, 24]]
    assert "differs from the original" in refusal("prepare", *words, "-o", tmp_path / "out.onnx", "--verify")
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize(
    "match, where, replace, line, cause",
    [
        ("Rleu(x)", "rank(x) == 1", "x", 3, 'did you mean "Relu"'),
        ("Relu(x", "rank(x) == 1", "x", 3, "column 7"),
        ("Relu(x)", "rank(x)", "x", 4, "expected a comparison"),
        ("Relu(x)", "rank(z) == 1", "x", 4, 'did you mean "x"'),
        ("Relu(x)", "rank(x) == 1", "Abs(z)", 5, 'did you mean "x"'),
        ("Relu(x)", "rank(x) == 1", "Add(x)", 5, "Add has more inputs"),
        ("Relu(x)", "rank(x) == 1", "Asb(x)", 5, 'did you mean "Abs"'),
    ],
)
def test_a_mistake_has_its_line(tmp_path, match, where, replace, line, cause):
    (tmp_path / "rules.yaml").write_text(
        f"rules:\n  r:\n    match: {match}\n    where: {where}\n    replace: {replace}\n"
    )
    message = refusal("plugins", "--pipeline", tmp_path / "rules.yaml")
    assert f"rules.yaml:{line}: " in message and cause in message


@pytest.mark.parametrize(
    "replace, cause",
    [
        ("Cast<to=7>(x)", "is now int64[n]"),
        ("Concat<axis=0>(x, x)", "is now float[2*n]"),
        ("Cast(x)", '"to" is missing'),
        ("Elu<alpha='a'>(x)", '"alpha"'),
    ],
)
def test_a_rule_that_breaks_the_model_is_named(model_file, tmp_path, replace, cause):
    (tmp_path / "rules.yaml").write_text(f"rules:\n  broken:\n    match: Relu(x)\n    replace: {replace}\n")
    path = model_file("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    message = refusal("prepare", path, "--pipeline", tmp_path / "rules.yaml", "-o", tmp_path / "out.onnx")
    assert 'rewrite "broken"' in message and cause in message


@pytest.mark.parametrize("element_type, number", [("uint8", 300), ("int32", 2.5), ("float16", 1e6), ("float16", 1e-9)])
def test_a_number_that_the_type_cannot_hold_is_not_written(model_file, tmp_path, element_type, number):
    (tmp_path / "rules.yaml").write_text(f"rules:\n  r:\n    match: Add(x, x)\n    replace: Mul(x, {number})\n")
    path = model_file(f"g ({element_type}[2] x) => (y) {{ y = Add(x, x) }}")
    found = onnxray_json("prepare", path, "--pipeline", tmp_path / "rules.yaml", "-o", path, "--explain", "r")
    assert found["rewrites"][0]["changes"] == 0 and "cannot hold" in found["rewrites"][0]["misses"][0]["message"]
