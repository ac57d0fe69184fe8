"""A pipeline's `require`."""

import json

import pytest

from command import onnxray, refusal

PLAIN = "g (float[n, 4] x) => (float[n, 4] y) { r = Relu(x)  y = Neg(r) }"
LOSSY = """g (float[n] x) => (y, z) { [find] k = NonZero(x)  c = Cast <to = 1> (k)  y = Neg(c)
    [odd] u = my.Op(x)  z = Abs(u) }"""


@pytest.fixture
def failures(model_file, tmp_path):
    """failures(model, gate, ...) gives each as (key, place, message), and checks the status and the text."""

    def analyze(model, gate, *words):
        (tmp_path / "gate.yaml").write_text(f"require: {{{gate}}}")
        done = onnxray(
            "analyze", model_file(model), "--pipeline", tmp_path / "gate.yaml", "--json", *words, status=None
        )
        found = [(item["require"], item["place"], item["message"]) for item in json.loads(done.stdout)["failures"]]
        assert done.returncode == bool(found) and done.stderr.count("error: require ") == len(found)
        return found

    return analyze


def test_all_failures_are_listed_with_their_nodes(failures):
    found = failures(LOSSY, "shapes: exact, operators: [NonZero, Cast, Neg, my.Op], warnings: none")
    assert [(key, place) for key, place, _ in found] == [
        ("shapes", 'node 0 "find" (NonZero)'),
        ("shapes", 'node 3 "odd" (Op)'),
        ("operators", "node 4 (Abs)"),
        ("warnings", 'node 3 "odd" (Op)'),
    ]
    assert [place for _, place, _ in failures(LOSSY, "shapes: ranked")] == ['node 3 "odd" (Op)']
    assert failures(PLAIN, "shapes: exact, operators: [Relu, Neg], warnings: none, target: onnxruntime") == []


def test_operators_inside_branches_and_calls_count(failures):
    model = """<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g (bool c, float[1] x) => (y) {
        y = If(c) <then_branch = a () => (t) { t = my.F(x) }, else_branch = b () => (e) { e = Abs(x) }> }
        <domain: "my", opset_import: ["" : 21]> F (x) => (y) { y = Tan(x) }"""
    assert [message.split()[0] for *_, message in failures(model, "operators: [If]")] == ["Tan", "Abs"]
    assert failures(model, "operators: [If, Abs, Tan]") == failures(model, "operators: [If, Abs, my:F]") == []


def test_the_total_needs_bounds_and_is_that_of_the_plan(failures, model_file):
    assert failures(PLAIN, "total_bytes: 1GiB")[0][1] == 'dimension "n"'
    total = json.loads(onnxray("plan", model_file(PLAIN), "--dim", "n=:1000", "--json").stdout)["total_bytes"]
    assert failures(PLAIN, f"total_bytes: {total}", "--dim", "n=:1000") == []
    assert "at most" in failures(PLAIN, f"total_bytes: {total - 1}", "--dim", "n=:1000")[0][2]


def test_a_target(failures):
    found = failures("g (float[4] x) => (y) { y = Mish(x) }", "target: wonnx")
    assert ("target", "node 0 (Mish)") in [(key, place) for key, place, _ in found]


@pytest.mark.parametrize(
    "model, cause",
    [
        (PLAIN, None),
        ("g (float[rows, columns] x) => (y, more) { y = Abs(x)  more = Neg(x) }", None),
        ("g (float[n, 4] x, float[1] b) => (y) <float[1] b = {1}> { y = Add(x, b) }", None),
        ("g (float[1, 4] x) => (y) { y = Abs(x) }", "it must be float[1, 4]"),
        ("g (float[n, n] x) => (y) { y = Abs(x) }", "it must be float[n, n]"),
        ("g (double[n, 4] x) => (y) { y = Cast <to = 1> (x) }", "it must be double"),
        ("g (float[n, 4] z) => (y) { y = Abs(z) }", "the released model takes it"),
        ("g (float[n, 4] x, float[1] b) => (y) { y = Add(x, b) }", "it is required"),
        ("g (float[n, 4] x) => (z) { z = Abs(x) }", "the released model gives it"),
        ("g (float[n, 4] x) => (y) { y = Cast <to = 10> (x) }", "it is float16[n, 4]"),
        ("g (float[n, 4] x) => (y) { y = Concat <axis = 0> (x, x) }", "it is float[2*n, 4]"),
        ("g (float[n, 4] x) => (y) <int64[1] i = {2}> { g = Gather(x, i)  y = Add(x, g) }", "it requires n >= 3"),
    ],
)
def test_the_interface(failures, model_file, model, cause):
    found = failures(model, f"interface: {model_file(PLAIN).name}")
    assert found == [] if cause is None else cause in found[0][2]


def test_a_recorded_range_narrows_the_interface(failures, model_file, annotated):
    narrow = annotated(PLAIN, "--dim", "n=1:8")
    assert "narrower range" in failures(narrow, f"interface: {model_file(PLAIN).name}")[0][2]
    assert failures(PLAIN, f"interface: {model_file(narrow).name}") == []


@pytest.mark.parametrize("command", ["analyze", "prepare"])
def test_a_model_that_fails_is_not_written(model_file, tmp_path, command):
    (tmp_path / "gate.yaml").write_text("require: {operators: [Neg]}")
    words = ["--pipeline", tmp_path / "gate.yaml", "-o", tmp_path / "out.onnx"]
    assert "Relu is not among" in refusal(command, model_file(PLAIN), *words)
    assert not (tmp_path / "out.onnx").exists()


def test_prepare_gates_its_result(model_file, tmp_path):
    (tmp_path / "gate.yaml").write_text("require: {operators: [Neg]}")
    path = model_file("g (float[n] x) => (y) { i = Identity(x)  y = Neg(i) }")
    onnxray("prepare", path, "--pipeline", tmp_path / "gate.yaml", "-o", path)


def test_each_of_several_models_is_gated(model_file, tmp_path):
    (tmp_path / "gate.yaml").write_text("require: {shapes: exact}")
    done = onnxray("analyze", model_file(LOSSY), model_file(PLAIN), "--pipeline", tmp_path / "gate.yaml", status=1)
    assert [len(json.loads(line)["failures"]) for line in done.stdout.splitlines()] == [2, 0]


@pytest.mark.parametrize(
    "gate, cause",
    [
        ("shape: exact", 'did you mean "shapes"'),
        ("shapes: exakt", 'did you mean "exact"'),
        ("shapes:", "is empty"),
        ("total_bytes: lots", "lots"),
        ("operators: [Conv, Rleu]", 'did you mean "Relu"'),
        ("target: wonxx", "wonnx"),
        ("interface: absent.onnx", "there is no file"),
    ],
)
def test_a_mistake_has_its_line(tmp_path, gate, cause):
    (tmp_path / "gate.yaml").write_text(f"require:\n  {gate}\n")
    message = refusal("plugins", "--pipeline", tmp_path / "gate.yaml")
    assert "gate.yaml:2" in message and cause in message


def test_an_empty_gate_is_a_mistake(tmp_path):
    (tmp_path / "gate.yaml").write_text("require:\ndims: {}\n")
    assert "gate.yaml:1: it is empty" in refusal("plugins", "--pipeline", tmp_path / "gate.yaml")


@pytest.mark.parametrize("gate", ["shapes: exact", "total_bytes: 1GiB"])
def test_a_declared_shape_is_no_proof(failures, gate):
    assert "not proved" in failures("g (float[2] x) => (float[2] y) { y = Plug(x) }", gate)[0][2]
    assert failures("g (float[2] x) => (float[2] y) { y = Plug(x) }", "operators: [ai.onnx.Plug]") == []


def test_the_interface_looks_into_branches_and_at_shared_sizes(failures, model_file):
    branching = """g (bool c, float[n] x) => (y) <float[3] w = {{1, 2, 3}}> {{
        y = If(c) <then_branch = a () => (t) {{ s = {}  t = ReduceSum(s) }},
                   else_branch = b () => (e) {{ e = ReduceMax(x) }}> }}"""
    lax, strict = branching.format("Neg(x)"), branching.format("MatMul(x, w)  u = Neg(s)").replace("Sum(s)", "Sum(x)")
    assert "it requires n == 3" in failures(strict, f"interface: {model_file(lax).name}")[0][2]
    assert failures(strict, f"interface: {model_file(strict).name}") == []
    paired = "g (float[n] x) => (a, b) { a = NonZero(x)  b = Neg(a) }"
    apart = "g (float[n] x) => (a, b) { a = NonZero(x)  f = Floor(x)  b = NonZero(f) }"
    assert failures(apart, f"interface: {model_file(paired).name}")[0][1] == 'output "b"'
    assert failures(paired, f"interface: {model_file(apart).name}") == []
