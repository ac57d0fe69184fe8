"""Control flow and sequences: each model's claims and results against ONNX Runtime, at several sizes."""

import numpy as np
import onnx
import pytest

from command import onnxray, onnxray_json, refusal
from run_files import load_array
from text_model import evaluate, parse_model, shapes
from trials import run_words, runtime

CONSTANTS = (
    "<int64 zero = {0}, int64 one = {1}, int64 three = {3}, int64 last = {-1}, int64[1] first = {0}, bool yes = {1}>"
)
FRESH = object()  # a size that cannot be known

# The body of each model, which gives y from float[n, 2] x, float[m, 2] w and bool flag; and the shape of y.
MODELS = {
    "branches that agree": (
        """y = If(flag) <then_branch = a () => (float[] t) { t = Relu(x) },
                         else_branch = b () => (float[] e) { e = Neg(x) }>""",
        ["n", 2],
    ),
    "branches that differ": (
        """y = If(flag) <then_branch = a () => (float[] t) { t = Relu(x) },
                         else_branch = b () => (float[] e) { e = Neg(w) }>""",
        [FRESH, 2],
    ),
    "a branch that sizes choose": (
        """rows = Shape <end = 1> (x)  others = Shape <end = 1> (w)  more = Greater(rows, others)
        y = If(more) <then_branch = a () => (float[] t) { t = Relu(x) },
                      else_branch = b () => (float[] e) { e = Neg(w) }>""",
        ["max(m, n)", 2],
    ),
    "what one branch requires stays in it": (
        """y = If(flag) <then_branch = a () => (float[] t) { t = Concat <axis = 1> (x, w) },
                         else_branch = b () => (float[] e) { e = Concat <axis = 1> (x, x) }>""",
        ["n", 4],
    ),
    "a loop that grows": (
        """s = Shape(w)  trips = Gather(s, zero)
        y = Loop(trips, yes, x) <body = b (int64 i, bool go, float[] all) => (bool again, float[] more) {
          again = Identity(go)  part = Relu(x)  more = Concat <axis = 0> (all, part) }>""",
        ["(m + 1)*n", 2],
    ),
    "a loop that doubles": (
        """y = Loop(three, yes, x) <body = b (int64 i, bool go, float[] all) => (bool again, float[] more) {
          again = Identity(go)  more = Concat <axis = 0> (all, all) }>""",
        ["8*n", 2],
    ),
    "a loop that doubles as often as a size says": (
        """s = Shape(w)  trips = Gather(s, zero)
        y = Loop(trips, yes, x) <body = b (int64 i, bool go, float[] all) => (bool again, float[] more) {
          again = Identity(go)  more = Concat <axis = 0> (all, all) }>""",
        [FRESH, 2],
    ),
    "a loop that counts up to a size": (
        """s = Shape(x)  rows = Gather(s, zero)
        end, y = Loop(, yes, zero) <body = b (int64 i, bool go, int64 at) => (bool again, int64 next, float[] row) {
          row = Gather(x, at)  next = Add(at, one)  again = Less(next, rows) }>""",
        ["n", 2],
    ),
    "a loop that stops at a size or at its limit": (
        """s = Shape(x)  rows = Gather(s, zero)
        y = Loop(three, yes) <body = b (int64 i, bool go) => (bool again, float seen) {
          more = Less(i, rows)  again = And(go, more)  seen = Cast <to = 1> (i) }>""",
        ["min(n + 1, 3)"],
    ),
    "a size that the last iteration's number gives": (
        """s = Shape(x)  rows = Gather(s, zero)
        y = Loop(rows, yes, x) <body = b (int64 i, bool go, float[] old) => (bool again, float[] new) {
          again = Identity(go)  end = Unsqueeze(i, first)  new = Slice(x, first, end, first) }>""",
        ["n - min(n, 1)", 2],
    ),
    "a counter that becomes a size": (
        """s = Shape(x)  rows = Gather(s, zero)
        end = Loop(rows, yes, one) <body = b (int64 i, bool go, int64 at) => (bool again, int64 next) {
          again = Identity(go)  next = Add(at, three) }>
        size = Unsqueeze(end, first)  y = ConstantOfShape(size)""",
        ["3*n + 1"],
    ),
    "a number that only starts like a counter": (
        """s = Shape(x)  rows = Gather(s, zero)
        end = Loop(rows, yes, one) <body = b (int64 i, bool go, int64 at) => (bool again, int64 next) {
          again = Identity(go)  next = Add(at, at) }>
        size = Unsqueeze(end, first)  y = ConstantOfShape(size)""",
        [FRESH],
    ),
    "a loop that swaps": (
        """y, z = Loop(three, yes, x, w) <body = b (int64 i, bool go, float[] p, float[] q)
          => (bool again, float[] r, float[] s) { again = Identity(go)  r = Identity(q)  s = Identity(p) }>""",
        ["m", 2],
    ),
    "a loop that may not start": (
        """y = Loop(three, flag, x) <body = b (int64 i, bool go, float[] old) => (bool again, float[] new) {
          again = Identity(go)  new = Relu(w) }>""",
        [FRESH, 2],
    ),
    "a stack of all iterations": (
        """y = Loop(three, yes) <body = b (int64 i, bool go) => (bool again, float[] part) {
          again = Identity(go)  part = Relu(x) }>""",
        [3, "n", 2],
    ),
    "a stack that stops early": (
        """y = Loop(three, yes) <body = b (int64 i, bool go) => (bool again, float[] part) {
          again = Identity(flag)  part = Relu(x) }>""",
        [FRESH, "n", 2],
    ),
    "a stack that may be empty": (
        """y = Loop(three, flag) <body = b (int64 i, bool go) => (bool again, float[2] part) {
          again = Identity(go)  part = Gather(x, zero) }>""",
        [FRESH, 2],
    ),
    "a size from the iteration's number": (
        """y = Loop(three, yes, x) <body = b (int64 i, bool go, float[] old) => (bool again, float[] new) {
          again = Identity(go)  end = Unsqueeze(i, first)  new = Slice(x, first, end, first) }>""",
        [FRESH, 2],
    ),
    "a scan backward": (
        """start = Gather(w, zero)
        total, y = Scan(start, x) <num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1],
          body = b (float[] sum, float[] row) => (float[] next, float[] out) {
            next = Add(sum, row)  out = Neg(next) }>""",
        [2, "n"],
    ),
    "a sequence that a loop fills": (
        """s = Shape(w)  trips = Gather(s, zero)  empty = SequenceEmpty()
        full = Loop(trips, yes, empty) <body = b (int64 i, bool go, seq(float[]) old)
          => (bool again, seq(float[]) new) {
          again = Identity(go)  new = SequenceInsert(old, x) }>
        y = ConcatFromSequence <axis = 0> (full)""",
        ["m*n", 2],
    ),
    "items of unlike sizes": (
        """two = SequenceConstruct(x, w)  all = SequenceInsert(two, w, zero)  rest = SequenceErase(all, last)
        y = ConcatFromSequence <axis = 0> (rest)""",
        ["m + n", 2],
    ),
    "the first part of a split": ("parts = SplitToSequence(x, three)  y = SequenceAt(parts, zero)", ["min(n, 3)", 2]),
    "a split and joined again": (
        "parts = SplitToSequence(x, three)  y = ConcatFromSequence <axis = 0> (parts)",
        ["n", 2],
    ),
    "a map over a split": (
        """rows = SplitToSequence <keepdims = 0> (x)
        sums = SequenceMap(rows, w) <body = b (float[2] row, float[m, 2] all) => (float[m, 2] sum) {
          sum = Add(row, all) }>
        y = ConcatFromSequence <axis = 0, new_axis = 1> (sums)""",
        ["n", "m", 2],
    ),
    "an optional": ("maybe = Optional(x)  y = OptionalGetElement(maybe)", ["n", 2]),
}


def model_of(body):
    return parse_model(f"main (float[n, 2] x, float[m, 2] w, bool flag) => (float[] y) {CONSTANTS} {{ {body} }}")


@pytest.mark.parametrize("name", MODELS)
def test_claims_and_results_match_the_runtime(name, tmp_path, annotated):
    body, expected = MODELS[name]
    model = model_of(body)
    claim = shapes(annotated(model))["y"]
    assert [
        FRESH if want is FRESH and said not in ("n", "m") else said for said, want in zip(claim, expected, strict=True)
    ] == expected
    for n, m, flag in [(1, 1, True), (5, 2, False), (4, 4, True), (2, 7, False)]:
        random = np.random.default_rng(n)
        feeds = {
            "x": random.normal(size=(n, 2)).astype("f"),
            "w": random.normal(size=(m, 2)).astype("f"),
            "flag": np.array(flag),
        }
        (want,) = runtime(model, feeds)
        for dim, size, known in zip(claim, want.shape, expected, strict=True):
            assert known is FRESH or evaluate(dim, {"n": n, "m": m}) == size
        onnxray(*run_words(tmp_path, model, feeds))
        got = load_array(tmp_path / "output_0.pb")
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", MODELS)
def test_annotating_twice_changes_nothing(name, model_file):
    path = model_file(model_of(MODELS[name][0]))
    onnxray("analyze", path, "-o", path)
    once = path.read_bytes()
    onnxray("analyze", path, "-o", path)
    assert path.read_bytes() == once


def conditions(path):
    return [requirement["condition"] for requirement in onnxray_json("analyze", path)["requirements"]]


def test_only_a_body_that_is_sure_to_run_makes_requirements(model_file):
    loop = """y = Loop(three, {}) <body = b (int64 i, bool go) => (bool again, float[] part) {{
      again = Identity(go)  part = Concat <axis = 1> (x, w) }}>"""
    assert conditions(model_file(model_of(loop.format("yes")))) == ["m == n or m == 0 or n == 0"]
    assert conditions(model_file(model_of(loop.format("flag")))) == []


@pytest.mark.parametrize(
    ("start", "declared", "again", "read", "claim"),
    [
        ("listed", "[]", "go", "go", [1]),
        ("listed", "[]", "listed", "flag", [1]),
        ("yes", "", "listed", "go", None),
        ("listed", "[1]", "yes", "go", None),
        ("yes", "", "listed", "flag", []),
        ("", "", "listed", "flag", []),
    ],
)
def test_the_condition_has_the_rank_that_it_is_given(annotated, tmp_path, start, declared, again, read, claim):
    model = model_of(f"""listed = Unsqueeze(yes, first)
        last_seen = Loop(three, {start}, flag)
          <body = b (int64 i, bool{declared} go, bool[] old) => (bool[] again, bool[] new) {{
          again = Identity({again})  new = Not({read}) }}>
        y = Cast <to = 1> (last_seen)""")
    written = annotated(model)
    assert shapes(written)["go"] == claim
    feeds = {"x": np.ones((3, 2), "f"), "w": np.ones((1, 2), "f"), "flag": np.array(True)}
    onnxray(*run_words(tmp_path, model, feeds))
    got = tuple(onnx.load_tensor(tmp_path / "output_0.pb").dims)
    assert got == runtime(model, feeds)[0].shape == runtime(written, feeds)[0].shape


def test_a_size_that_differs_between_iterations_has_no_name(annotated):
    assert shapes(annotated(model_of(MODELS["a loop that doubles"][0])))["more"] == [None, 2]


def test_a_split_into_ones_without_keepdims_runs_as_in_the_runtime_and_has_no_rank(annotated, tmp_path):
    model = model_of("s = SplitToSequence <keepdims = 0> (x, one)  z = SequenceAt(s, zero)  y = Relu(z)")
    assert shapes(annotated(model))["z"] is None
    feeds = {"x": np.ones((3, 2), "f"), "w": np.ones((1, 2), "f"), "flag": np.array(True)}
    onnxray(*run_words(tmp_path, model, feeds))
    assert tuple(onnx.load_tensor(tmp_path / "output_0.pb").dims) == runtime(model, feeds)[0].shape


def test_branches_of_unlike_rank_give_no_rank(annotated):
    body = """z = If(flag) <then_branch = a () => (float[] t) { t = Gather(x, zero) },
                            else_branch = b () => (float[] e) { e = Neg(x) }>  y = Relu(z)"""
    assert shapes(annotated(model_of(body)))["z"] is None


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("s = SequenceConstruct(x)  y = SequenceAt(s, three)", "within the sequence"),
        ("s = SequenceEmpty()  y = ConcatFromSequence <axis = 0> (s)", "must not be empty"),
        ("s = SplitToSequence(x, zero)  y = SequenceAt(s, zero)", "must be positive"),
        ("y = SequenceAt(x, zero)", "must be a sequence"),
        ("y = Loop(three, yes, x) <body = b (int64 i) => (float[] t) { t = Relu(x) }>", "the body must take"),
        ("y = Scan(x) <num_scan_inputs = 2, body = b (float[] r) => (float[] t) { t = Relu(r) }>", "num_scan_inputs"),
        (
            """y = If(flag) <then_branch = a () => (float[] t) { t = Relu(x) },
                             else_branch = b () => (int64[] e) { e = Shape(x) }>""",
            "cannot be both",
        ),
    ],
)
def test_a_malformed_node_is_refused(body, cause, model_file):
    assert cause in refusal("analyze", model_file(model_of(body)))


@pytest.mark.parametrize(("start", "part"), [("flag", "[]"), ("flag", "[2]"), ("yes", "[]")])
def test_an_empty_stack_has_its_shape_in_the_runtime_once_annotated(model_file, start, part):
    path = model_file(
        model_of(f"""y = Loop(three, {start}) <body = b (int64 i, bool go) => (bool again, float{part} part) {{
          again = Identity(go)  s = Shape <start = 1> (x)  same = Max(s, s)  part = ConstantOfShape(same) }}>""")
    )
    onnxray("analyze", path, "-o", path)
    feeds = {"x": np.ones((3, 2), "f"), "w": np.ones((1, 2), "f"), "flag": np.array(False)}
    assert shapes(onnx.load(path))["y"][1] == runtime(onnx.load(path), feeds)[0].shape[1] == 2
