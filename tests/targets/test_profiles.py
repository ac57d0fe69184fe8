"""A user's own profile: what it can state, what a refusal says, and its mistakes."""

import json

import pytest

from command import onnxray, refusal

RELU = "g (float[n, 6] x) => (y) { y = Relu(x) }"


@pytest.fixture
def profile(tmp_path):
    def save(text, name="mine.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def refusals(profile, model_file):
    """refusals(profile, model, *words) gives a line for each."""

    def check(text, model, *words):
        done = onnxray("check", model_file(model), "--target", profile(text), "--json", *words, status=None)
        assert done.stdout, done.stderr
        found = json.loads(done.stdout)["refusals"]
        assert done.returncode == bool(found)
        return [" | ".join([f"{one['place']}: {one['message']}", *one["notes"]]) for one in found]

    return check


def requiring(condition, operator="Relu"):
    return f"operators:\n  {operator}:\n    inputs: [X]\n    outputs: [Y]\n    require: {json.dumps(condition)}"


def test_false_is_told_from_not_proved(refusals):
    text = requiring("shape(X)[0] <= 8")
    start = "node 0 (Relu): shape(X)[0] <= 8"
    assert refusals(text, RELU) == [
        f"{start} is not proved for all sizes: shape(X)[0] is n; bind them with --dim (mine.yaml:5)"
    ]
    assert refusals(text, RELU, "--dim", "n=9:") == [f"{start} is false: shape(X)[0] is n (mine.yaml:5)"]
    assert refusals(text, RELU, "--dim", "n=1:8") == []
    on_data = "g (float[4] x) => (y) { i = NonZero(x)  y = Neg(i) }"
    [found] = refusals(requiring("is_fixed(shape(X))", "Neg") + "\n  NonZero:", on_data)
    assert "is not proved: shape(X) is [1, " in found and "--dim" not in found


def test_what_another_node_demands_is_proved(refusals):
    text = requiring("shape(X)[0] % 2 == 0") + "\n  Reshape:"
    model = "g (float[n] x) => (y, z) <int64[2] s = {-1, 4}> { y = Relu(x)  z = Reshape(x, s) }"
    assert refusals(text, model) == []
    assert refusals(text, model.replace("4}", "3}")) != []


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("not rank(X) == 3 and rank(X) not in [1, 3] and 1 < rank(X) <= 2", "true"),
        ("2 < rank(X) < 9", "false"),
        ("not shape(X)[0] == 1", "not proved"),
        ("shape(X)[0] not in [1, 2]", "not proved"),
        ("shape(X)[0] == 1 or rank(X) == 2", "true"),
        ("shape(X)[0] == 1 and rank(X) == 3", "false"),
        ("shape(X) != [1, 5] and shape(X) == shape(Y)", "true"),
        ("[2 * d for d in shape(X)[1:] + [1, 5] if d > 1] == [12, 10]", "true"),
        ("all(d > 6 for d in shape(X))", "false"),
        ("any(d > 6 for d in shape(X))", "not proved"),
        ("(1 if is_input(X) else 2) + (10 if is_output(X) else 20) == 21", "true"),
        ("max(shape(X)[0], 1) >= min(1, 7) and product(range(4)[1:]) == 6", "true"),
        ("is_fixed(shape(X)[1]) and op(producer(Y)) == 'Relu' and readers(X) == [producer(Y)]", "true"),
        ("is_fixed(shape(X))", "not proved"),
        ("is_distinct([[1, 2], [2, 1]]) and not is_distinct([3, 4, 3])", "true"),
        ("shape(X)[2] == 1 or 1 // 0 == 0 or rank(X) == 'two' or len(3) == 0", "not proved"),
        ("all(all(all(a + b + c >= 0 for a in range(9999)) for b in range(9999)) for c in range(9999))", "not proved"),
    ],
)
def test_expressions(refusals, condition, expected):
    found = refusals(requiring(condition), RELU)
    assert found == [] if expected == "true" else f" is {expected}" in found[0]


def test_all_causes_of_a_node_are_listed(refusals):
    text = """require: all(rank(x) <= 2 for x in inputs)
operators:
  Clip: {inputs: [X, limit...], types: {X: [float32, seq(int8)]}, constant: limit}"""
    [found] = refusals(text, "g (int8[1,1,1] x, int8 top) => (y) { y = Clip(x, , top) }")
    assert found.split(" | ") == [
        'node 0 (Clip): the type of "x" is int8, and the target takes float, seq(int8) (mine.yaml:3)',
        'limit must be a constant, but "top" is not one (mine.yaml:3)',
        'all(rank(x) <= 2 for x in inputs) is false: x is "x", rank(x) is 3 (mine.yaml:1)',
    ]


def test_what_counts_as_a_constant(refusals):
    text = "operators:\n  Neg, Constant:\n  Mul: {inputs: [A, B], constant: B}\n"
    model = "g (float x) => (y) { c = Constant<value_float=1.0>()  k = Neg(c)  y = Mul(x, k) }"
    assert refusals(text, model.replace("x, k", "x, c")) == []
    assert len(refusals(text, model)) == 1
    assert refusals(text + "folds_constants: true", model) == []
    assert len(refusals(text + "folds_constants: true", model.replace("Neg", "Abs"))) == 2
    sized = "g (float[n] x) => (y) { s = Size(x)  k = Cast<to=1>(s)  y = Mul(x, k) }"
    folding = text + "  Size, Cast: {inputs: X, types: {X: int8}}\nfolds_constants: true"
    assert ["bind them with --dim" in line for line in refusals(folding, sized)] == [True] * 3
    assert refusals(folding, sized, "--dim", "n=3") == []
    default = "g (float x, float w = {2}) => (y) { y = Mul(x, w) }"
    assert "pass --constant-weights" in refusals(text, default)[0]
    assert refusals(text, default, "--constant-weights") == []


NESTED = """<ir_version: 10, opset_import: ["": 21, "my": 1]>
g (bool c, float[2] x, int32[2] i) => (y, z) <float[2] w = {1, 2}> {
  y = If(c) <then_branch = a () => (t) { t = my.Scale(x, w) }, else_branch = b () => (e) { e = Abs(x) }>
  z = my.Scale(i, i)
}
<domain: "my", opset_import: ["": 21]>
Scale (a, b) => (r) { r = Mul(a, b) }"""


def test_subgraphs_and_calls(refusals):
    text = "operators:\n  If:\n  Mul: {inputs: [A, B], constant: B}\n"
    places = [
        "node 0 (Abs) in else_branch of node 0 (If)",
        "node 0 (Mul) in the body of node 1 (Scale)",
    ]
    assert [line.partition(":")[0] for line in refusals(text, NESTED)] == places
    assert len(refusals(text, NESTED, "--value", "c=true")) == 2, "a runtime loads a branch that never runs"
    assert len(refusals(text + "  my.Scale:", NESTED)) == 1
    assert sum("does not inline" in line for line in refusals(text + "inlines_functions: false", NESTED)) == 2


def test_what_is_unknown_in_a_branch_that_never_runs_only_warns(profile, model_file):
    model = model_file("""g (bool c, float[2] x) => (y) { y = If(c) <then_branch = a () => (t) { t = Abs(x) },
        else_branch = b () => (e) { u = my.Unknown(x)  e = Abs(u) }> }""")
    words = [
        "check",
        model,
        "--target",
        profile("operators: {'If, my.Unknown': , Abs: {inputs: X, types: {X: float}}}"),
    ]
    assert 'the type of "u" is unknown' in refusal(*words)
    assert "in a branch that never runs" in onnxray(*words, "--value", "c=true").stderr


def test_extending(refusals, profile):
    model = "g (float[2] x) => (y) { t = Relu(x)  y = Erf(t) }"
    assert refusals("extends: wonnx", model) == ["node 1 (Erf): the target has no operator Erf"]
    profile("extends: wonnx\noperators: [Erf]", "base.yaml")
    [found] = refusals("extends: base.yaml\noperators: {Relu: {opsets: '1:13'}}", model)
    assert "(Relu): the model has opset 21, and the target takes this operator in opsets 1 to 13" in found


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("name: a\noperator: [Relu]", 2, 'did you mean "operators"'),
        ("name: a", 1, '"operators" is missing'),
        ("operators:\n- Relu\n- Sofmax", 3, 'did you mean "Softmax"'),
        ("operators:\n  Relu:\n  Abs, Relu:", 3, "listed twice"),
        ("operators:\n  Relu:\n    requires: x", 3, 'did you mean "require"'),
        ("operators:\n  Relu:\n    opsets: new", 3, "neither an opset"),
        ("operators:\n  Relu:\n    inputs: [X]\n    types: {X: flaot}", 4, 'did you mean "float"'),
        ("operators:\n  Relu:\n    inputs: [X]\n    types: {X: [map(int64, float)]}", 4, "needs quotes"),
        ("operators:\n  Relu:\n    inputs: [data]\n    constant: dta", 4, 'did you mean "data"'),
        ("operators:\n  Relu:\n    inputs: [X..., Y]", 3, "nothing can follow"),
        (requiring("rnak(X) == 1"), 5, 'did you mean "rank"'),
        (requiring("rank(X2) == 1"), 5, 'did you mean "X"'),
        (requiring("rank(X, Y) == 1"), 5, "takes one argument"),
        (requiring("type(X) in ['int8', 'flaot']"), 5, 'did you mean "float"'),
        (requiring("groups == 1", "Conv"), 5, 'did you mean "group"'),
        (requiring("all(d > 0 for d in shape(X)) and d > 0"), 5, 'no attribute "d"'),
        (requiring("all(d > 0 for d in 'shape"), 5, "quotes are not closed"),
        (requiring("not " * 5000 + "1"), 5, "more than 500 terms"),
        ("operators: [Relu]\nrequire: len(input) == 1", 2, 'did you mean "inputs"'),
        ("extends: wonx", 1, 'did you mean "wonnx"'),
        ("extends: lost.yaml", 1, "there is no file"),
        ("extends: mine.yaml", 1, "in a circle"),
        ("operators:\n\tRelu:", 2, "tab"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistakes(profile, model_file, text, line, expected):
    message = refusal("check", model_file(RELU), "--target", profile(text))
    assert f"mine.yaml:{line}: " in message and expected in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(refusals, encoding):
    text = requiring("rank(X)\t== 3")
    assert refusals(text.replace("\n", "\r\n").encode(encoding), RELU) == refusals(text, RELU) != []


def test_the_command(model_file):
    model = model_file(RELU)
    assert onnxray("check", model, "--target", "wonnx").stdout == 'the target "wonnx" takes every node\n'
    assert "node 0 (Erf): the target has no" in refusal(
        "check", model_file(RELU.replace("Relu", "Erf")), "--target", "wonnx"
    )
    assert 'did you mean "onnxruntime"' in refusal("check", model, "--target", "onnxrutime")
    assert "lost.yaml" in refusal("check", model, "--target", "lost.yaml")
    onnxray("check", model, "--target", "wonnx", "--backend", "opencl", status=2)


def test_profiles_move_with_the_tree(model_file, moved_build, prefix):
    for tree in (moved_build, prefix):
        onnxray("check", model_file(RELU), "--target", "udon-gpu-float", program=tree / "bin/onnxray")
    (moved_build / "lib/onnxray/targets/wonnx.yaml").unlink()
    onnxray("check", model_file(RELU), "--target", "wonnx", program=moved_build / "bin/onnxray", status=1)
