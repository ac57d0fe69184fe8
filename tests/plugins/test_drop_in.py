"""With no flags, a written model gives the original's outputs in ONNX Runtime, and so does `run`."""

import numpy as np
import onnx
import onnxruntime
import pytest

from command import onnxray, onnxray_json, refusal
from run_files import load_array
from text_model import metadata, parse_model, shapes
from trials import run_words, runtime


def x(*shape, dtype=np.float32):
    return (np.arange(np.prod(shape, dtype=int)) % 7 + 1).reshape(shape).astype(dtype)


LOOP = """g (float[n] x, int64 trips) => (float[?, ?] y) {{
    last, y = Loop(trips, , x) <body = b (int64 i, bool c, float[4] v) => (bool again, float[?] next, {row} row) {{
        again = Identity(c)  next = Add(v, v)  row = Identity(next) }}> }}"""
TRIPS = [{"x": x(4), "trips": np.array(trips)} for trips in (0, 2)]

# The model, its opset, and its inputs.
CASES = {
    "an empty input": (
        """g (float[n, 4] x) => (float[?, ?] y) <int64[1] from = {0}, int64[1] to = {1}> {
            first = Slice(x, from, to)  s = Shape(first)  y = ConstantOfShape(s) }""",
        21,
        [{"x": x(0, 4)}, {"x": x(2, 4)}],
    ),
    "a guard against no boxes": (
        """g (float[n] x) => (float y) <int64 zero = {0}> { size = Size(x)  none = Equal(size, zero)
            y = If(none) <then_branch = a () => (float t) { t = Constant <value_float = -1.0> () },
                          else_branch = b () => (float e) { e = ReduceMax <keepdims = 0> (x) }> }""",
        21,
        [{"x": x(0)}, {"x": x(3)}],
    ),
    "a -1 beside an empty axis": (
        """g (float[n, m, 12] x) => (float[?, ?, ?] y) <int64[1] open = {-1}, int64[1] four = {4}> {
            a = Shape <end = 1> (x)  b = Shape <end = 2> (x)
            t = Concat <axis = 0> (b, open, four)  heads = Reshape <allowzero = 1> (x, t)
            u = Concat <axis = 0> (a, open, four)  y = Reshape <allowzero = 1> (heads, u) }""",
        21,
        [{"x": x(n, m, 12)} for n in (0, 2) for m in (5, 0)],
    ),
    "a number that rests on a shared name": (
        """g (float[n] x, float[n] w) => (int64[1] y) {
            a = Shape(x)  b = Shape(w)  d = Sub(a, b)  filler = ConstantOfShape(d)  y = Shape(filler) }""",
        21,
        [{"x": x(5), "w": x(2)}, {"x": x(2), "w": x(2)}],
    ),
    "like shapes that rest on a shared name": (
        """g (float[n] x, float[n] w) => (float[?] y) {
            a = Shape(x)  small = ConstantOfShape(a)  waves = Cos(small)  top = ReduceMax(waves)  shift = Add(w, top)
            b = Shape(shift)  large = ConstantOfShape(b)  more = Cos(large)  y = Add(more, shift) }""",
        21,
        [{"x": x(2), "w": x(500)}, {"x": x(500), "w": x(2)}],
    ),
    "a broadcast between namesakes": (
        """g (float[n] x, float[n] w) => (float[?] y) { s = Shape(w)  e = Expand(x, s)  y = Neg(e) }""",
        21,
        [{"x": x(1), "w": x(3)}, {"x": x(3), "w": x(1)}],
    ),
    "a size beyond the integers of a float": (
        """g (uint8[n] x) => (bool[1] y) {
            s = Shape(x)  real = Cast <to = 1> (s)  whole = Cast <to = 7> (real)  y = Equal(s, whole) }""",
        21,
        [{"x": np.zeros(2**24 + 1, np.uint8)}, {"x": np.zeros(3, np.uint8)}],
    ),
    "a stale declaration behind an unknown operator": (
        """g (float[n, 1, 2] x) => (int64[3] y) <float[1, 1, 2] a, int32[1, 1, 2] mask = {1, 1}> {
            a = com.microsoft.MaxpoolWithMask <kernel_shape = [1]> (x, mask)  y = Shape(a) }""",
        21,
        [{"x": x(3, 1, 2)}],
    ),
    "a scale that is a quotient": (
        """g (float[1, 1, n] x, float[1, 1, m] like) => (float[?, ?, ?] y) {
            a = Shape(x)  b = Shape(like)  from = Cast <to = 1> (a)  to = Cast <to = 1> (b)  scales = Div(to, from)
            large = Resize <mode = "linear"> (x, , scales)  y = Add(large, like) }""",
        13,
        [{"x": x(1, 1, 13), "like": x(1, 1, 25)}],
    ),
    "a size that is the ceiling of a logarithm": (
        """g (float[?] x) => (float[?] y) <float two = {2}> {
            s = Shape(x)  n = Cast <to = 1> (s)  a = Log(n)  b = Log(two)
            bits = Div(a, b)  up = Ceil(bits)  count = Cast <to = 7> (up)  y = ConstantOfShape(count) }""",
        21,
        [{"x": x(8)}, {"x": x(100)}],
    ),
    "a backward slice to the largest integer": (
        """g (float[n] x) => (float[?] y)
            <int64[1] back = {-1}, int64[1] far = {9223372036854775807}, int64[1] axis = {0}> {
            turned = Slice(x, back, far, axis, back)  s = Shape(turned)
            same = ConstantOfShape(s)  y = Add(same, turned) }""",
        21,
        [{"x": x(5)}, {"x": x(0)}],
    ),
    "a constant on which runtimes disagree": (
        """g (float[1, 1, 4] x) => (float[1, 1, 4] y) <float[1, 1, 4] c = {0, 10, 20, 30}, float[3] s = {1, 1, 1.2}> {
            k = Resize <mode = "linear"> (c, , s)  y = Add(x, k) }""",
        21,
        [{"x": x(1, 1, 4)}],
    ),
    "a window that ceil_mode drops": (
        """g (float[1, 1, n] x, float[1, 1, 3] w) => (float[?, ?, ?] y) <int64[1] one = {1}> {
            s = Shape(x)  t = Max(s, one)  same = Reshape(x, t)
            p = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (same)  y = Add(p, w) }""",
        17,
        [{"x": x(1, 1, 5), "w": x(1, 1, 3)}],
    ),
    "a dropped window beside an axis that is shorter than its window": (
        """g (float[1, 1, 5, n] x) => (float[?, ?, ?, ?] y) {
            y = MaxPool <kernel_shape = [1, 3], strides = [3, 2], ceil_mode = 1> (x) }""",
        17,
        [{"x": x(1, 1, 5, width)} for width in (1, 2, 6)],
    ),
    "a branch that cannot run": (
        """g (float[6] x, bool use) => (float[?] y) <int64[1] one = {1}, int64[1] seven = {7}> {
            s = Shape(x)  t = Max(s, one)  same = Reshape(x, t)
            y = If(use) <then_branch = a () => (float[?] o) <float[4] w = {1, 2, 3, 4}> { o = Add(same, w) },
                         else_branch = b () => (float[?] e) { e = Neg(same) }> }""",
        14,
        [{"x": x(6), "use": np.array(False)}],
    ),
    "a body that cannot run": (
        """g (float[6] x, int64 trips) => (float[?] y) <int64[1] one = {1}, float[4] w = {1, 2, 3, 4}> {
            s = Shape(x)  t = Max(s, one)  same = Reshape(x, t)
            y = Loop(trips, , x) <body = b (int64 i, bool c, float[?] v) => (bool again, float[?] next) {
                again = Identity(c)  next = Add(same, w) }> }""",
        16,
        [{"x": x(6), "trips": np.array(0)}],
    ),
    "an empty stack of declared parts": (LOOP.format(row="float[4]"), 17, TRIPS),
    "an empty stack of parts that follow from a declaration": (LOOP.format(row="float[?]"), 17, TRIPS),
}


def written_versions(path, feeds):
    """Each command's model, without flags and bound to the first inputs, with the inputs that it must take."""
    bound = [f"--shape={name}={','.join(map(str, array.shape))}" for name, array in feeds[0].items()]
    for command, words, taken in [("analyze", [], feeds), ("prepare", [], feeds), ("prepare", bound, feeds[:1])]:
        onnxray(command, path, "-o", path.with_name("written.onnx"), *words)
        yield onnx.load(path.with_name("written.onnx")), taken


@pytest.mark.parametrize("case", CASES)
def test_a_written_model_gives_the_same_outputs(model_file, case):
    text, opset, feeds = CASES[case]
    original = parse_model(text, opset)
    for written, taken in written_versions(model_file(original), feeds):
        for feed in taken:
            np.testing.assert_allclose(runtime(written, feed)[0], runtime(original, feed)[0], rtol=1e-5, strict=True)


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("case", [case for case in CASES if not case.endswith(("unknown operator", "disagree"))])
def test_run_gives_the_same_outputs(tmp_path, case, backend):
    text, opset, feeds = CASES[case]
    model = parse_model(text, opset)
    for feed in feeds:
        onnxray(*run_words(tmp_path, model, feed, backend))
        got = load_array(tmp_path / "output_0.pb")
        np.testing.assert_allclose(got, runtime(model, feed)[0], rtol=1e-5, strict=True)


@pytest.mark.parametrize("backend", ["reference", "cpu", "opencl"])
def test_run_leaves_no_gap_for_an_empty_operand(tmp_path, backend):
    model = parse_model("g (float[a, b] x, float[c, d] w) => (float[?, ?] y) { y = Concat <axis = 1> (x, w) }")
    assert "leaves a gap" in refusal(*run_words(tmp_path, model, {"x": x(2, 3), "w": x(0, 4)}, backend))


def test_the_runtime_learns_no_number_from_which_it_infers_a_wrong_size(annotated):
    model = annotated(
        """g (float[n, 1, 3] x, float[n, 1, 1] w) => (float[?, ?, ?] y) <int64[1] one = {1}> {
        s = Shape(x)  t = Max(s, one)  same = Reshape(x, t)
        p = MaxPool <kernel_shape = [1], strides = [3], ceil_mode = 1> (same)  y = Concat <axis = 0> (p, w) }""",
        opset=13,
    )
    inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    assert shapes(inferred)["p"][2] == 1


def choice(result, condition, body):
    """An If that takes the branch `body`, which ends in the operator and operands of its result."""
    *nodes, last = body.split(";")
    return f"""{result} = If({condition}) <
        then_branch = a () => (float[?] {result}_a) {{ {" ".join(nodes)} {result}_a = {last} }},
        else_branch = b () => (float[?] {result}_b) {{ {result}_b = Abs(x) }}>"""


# ONNX Runtime does not infer the sizes behind a Loop, so it folds no Shape of them in the original.
FIXED = "size = Shape(same)  length = Squeeze(size)  fixed = Equal(length, three)"
UNSEEN = """g (float[3] x) => (float[?] y) <int64 three = {3}, int64 once = {1}, bool always = {1}> {
    same = Loop(once, always, x) <body = b (int64 i, bool c, float[?] p) => (bool d, float[?] q) {
        d = Identity(c)  q = Neg(p) }>  v = Tanh(same)"""

OPTIMIZED = {
    "a value that only a Shape and a branch read": (
        f"{UNSEEN} s = Shape(v)  {choice('r', 'always', 'Neg(v)')}  y = Expand(r, s) }}",
        x(3),
    ),
    "a branch in a branch": (
        f"""{UNSEEN} {FIXED}
        {choice("y", "fixed", choice("r", "always", "Neg(x)") + "; d1 = Sin(r); f1 = Cos(r); Add(d1, f1)")} }}""",
        x(3),
    ),
    "a captured value behind a window that ceil_mode drops": (
        """g (float[1, 1, 2] x) => (float[?, ?, ?] y) <int64 trips = {2}> {
        pooled = MaxPool <kernel_shape = [1], strides = [3], ceil_mode = 1> (x)  v = Neg(pooled)
        same = Identity(x)  s = Shape(same)  start = Reshape(same, s)
        y = Loop(trips, , start) <body = b (int64 i, bool c, float[?, ?, ?] p) => (bool d, float[?, ?, ?] q) {
            d = Identity(c)  q = Mul(p, v) }> }""",
        x(1, 1, 2),
    ),
    "a target that folds to one computed size beside a 0": (
        """g (float[n, m, 6] x) => (float[?, ?, ?] y) <int64[1] zero = {0}, int64[1] two = {2}> {
        m = Shape <start = 1, end = 2> (x)  rows = Mul(m, two)  six = Shape <start = 2> (x)  columns = Div(six, two)
        target = Concat <axis = 0> (zero, rows, columns)  y = Reshape(x, target) }""",
        x(0, 2, 6),
    ),
}


@pytest.mark.parametrize("case", OPTIMIZED)
def test_the_optimizer_takes_a_written_model(model_file, case):
    text, data = OPTIMIZED[case]
    original = parse_model(text, 18)
    expected = onnxruntime.InferenceSession(original.SerializeToString()).run(None, {"x": data})[0]
    for written, _ in written_versions(model_file(original), [{"x": data}]):
        got = onnxruntime.InferenceSession(written.SerializeToString()).run(None, {"x": data})[0]
        np.testing.assert_allclose(got, expected, rtol=1e-5, strict=True)


def test_numbers_stay_plain_where_a_branch_reads_the_value_that_decides_it(annotated):
    model = annotated(f"""{UNSEEN} s = Shape(v)  length = Squeeze(s)  fixed = Equal(length, three)
        {choice("y", "fixed", "Neg(v)")} }}""")
    assert shapes(model)["v"] == [3]


def test_a_prepared_int8_model_loads_with_exact_products(model_file):
    path = model_file("""g (uint8[n, 2] x) => (int32[n, 1] y)
        <int8[2, 1] v = {100, 2}, int8[2, 1] w = {3, -100}, int8 v_zero = {0}, int8 w_zero = {0}, uint8 zero = {0}> {
        a = MatMulInteger(x, v, zero, v_zero)  b = MatMulInteger(x, w, zero, w_zero)  y = Add(a, b) }""")
    onnxray("prepare", path, "-o", path)
    settings = onnxruntime.SessionOptions()
    settings.add_session_config_entry("session.x64quantprecision", "1")
    assert onnxruntime.InferenceSession(path, settings).run(None, {"x": x(1, 2, dtype=np.uint8)})[0] == 103 - 2 * 98


def test_no_input_is_overwritten_because_it_shares_a_name(annotated):
    model = annotated("g (float[n] x, float[n] w) => (float[] y) { a = Relu(x)  b = Add(a, w)  y = Neg(b) }")
    assert "onnx_light.inplace_reuse" not in metadata(model.graph.node[1])
    assert shapes(model)["y"] == ["n"]


UNKNOWN = "g (float[n, 4] x) => (float[1, 4] y) <float[1, 4] a> { a = com.example.Mystery(x)  y = Neg(a) }"


def test_a_declaration_that_nothing_proves_is_not_written_again(annotated):
    model = annotated(UNKNOWN)
    assert (shapes(model)["a"], shapes(model)["y"]) == (None, [None, None])
    assert metadata(model.graph.output[0])["onnxray.declared_rank"] == "1"
    onnx.checker.check_model(model)


def test_it_is_if_the_user_trusts_it(annotated, tmp_path):
    (tmp_path / "trust.yaml").write_text("passes: [shape: {declared_shapes: trust}]\n")
    assert shapes(annotated(UNKNOWN, "--pipeline", tmp_path / "trust.yaml"))["a"] == [1, 4]


def test_a_rank_that_varies_is_not_declared_and_fails_verification(annotated, model_file):
    text = "g (float[n, 1] x) => (float y) { s = Squeeze(x)  y = Neg(s) }"
    assert shapes(annotated(text))["y"] is None
    assert '"y" is float[]' in refusal("verify", model_file(text))


@pytest.mark.parametrize("backend", ["reference", "cpu", "opencl"])
@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("(float[n] x) => (int64[2] y) <int64[2] t = {1, 2}> { z = NonZero(x) r = Reshape(z, t) y = Shape(r) }",
         "x=1,0,1", "x=1,0,1,1"),
        ("(int64[1] x) => (float[?] y) <float[3] w = {1, 2, 3}> { t = Identity(x) r = Reshape(w, t) y = Neg(r) }",
         "x=3", "x=5"),
        ("(int64[1] x) => (float[?] y) <float[3] w = {1, 2, 3}> { r = Expand(w, x) y = Neg(r) }", "x=3", "x=5"),
    ],
)  # fmt: skip
def test_a_node_that_changes_nothing_still_checks_its_data(model_file, backend, text, good, bad):
    words = "run", model_file(f"g {text}"), "--backend", backend, "--fallback", "-i"
    onnxray(*words, good)
    assert ("Expand" if "Expand" in text else "Reshape") in refusal(*words, bad)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (CASES["a guard against no boxes"][0], ["x: float[0]", "x: float[1]"]),
        (CASES["a broadcast between namesakes"][0], ["x: float[1], w: float[2]", "x: float[2], w: float[1]"]),
        (
            """g (float[n] x) => (float[?] y) <int64 many = {100}> { size = Size(x)  long = Greater(size, many)
                y = If(long) <then_branch = a () => (float[?] t) { t = Relu(x) },
                              else_branch = b () => (float[?] e) { e = Neg(x) }> }""",
            ["x: float[101]"],
        ),
    ],
)
def test_verification_tries_the_special_sizes(model_file, tmp_path, text, wanted):
    path = model_file(text)
    assert set(wanted) <= set(onnxray_json("verify", path)["runs"])
    assert set(wanted) <= set(onnxray_json("prepare", path, "-o", tmp_path / "out.onnx", "--verify")["verified"])


def test_an_upsample_that_shrinks_means_the_same_as_its_replacement(model_file, tmp_path):
    text = "g (float[1, 1, 1, 3] x, float[4] scales) => (float[?, ?, ?, ?] y) { y = Upsample(x, scales) }"
    onnxray("prepare", model_file(text, 9), "-o", tmp_path / "out.onnx")
    for path in model_file(text, 9), tmp_path / "out.onnx":
        found = onnxray_json("run", path, "-i", "x=10,20,30", "-i", "scales=1,1,1,0.75")
        assert found["outputs"][0]["data"] == [[[[10, 20]]]]  # at floor(0 / 0.75) and floor(1 / 0.75)


def test_verification_takes_a_branch_that_an_input_chooses(model_file):
    path = model_file("""g (float[2] x, int64 rate) => (float[2] y) <int64 fast = {16000}> { is = Equal(rate, fast)
        y = If(is) <then_branch = a () => (float[2] t) <float[3] wrong> { wrong = Relu(x)  t = Neg(wrong) },
                    else_branch = b () => (float[2] e) { e = Neg(x) }> }""")
    assert '"wrong" is float[3]' in refusal("verify", path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            """g (float[n] x) => (y) { s = Shape(x)  ones = ConstantOfShape <value = float[1] {1}> (s)
                mask = Cast <to = 9> (ones)  y = NonZero(mask) }""",
            [1, "n"],
        ),
        (
            """g (float[n] x) => (y) <int64 zero = {0}, int64 one = {1}, int64[1] last = {-1}> {
                n = Size(x)  r = Range(zero, n, one)  same = Identity(r)  moved = Add(same, one)
                end = Gather(moved, last)  y = ConstantOfShape(end) }""",
            ["n"],
        ),
        (
            """g (float[b, 4, n] x, float[4, 3] w) => (y) <int64[1] one = {1}, int64[1] two = {2}> {
                size = Shape <start = 2> (x)  single = Equal(size, one)
                flat = If(single) <then_branch = a () => (float[] p) { p = Squeeze(x, two) },
                                   else_branch = b () => (float[] q) { q = Identity(x) }>
                active = Relu(flat)  y = Gemm(active, w) }""",
            ["b", 3],
        ),
        (
            """g (float[b, n] x, float[b] first) => (y) {
                last, y = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [1],
                    body = step (float[?] before, float[?] now) => (float[?] next, float[?] change) {
                        next = Identity(now)  change = Sub(now, before) }> }""",
            ["n", "b"],
        ),
        (
            """g (float[n, 4] x) => (y) <int64 zero = {0}, float none = {0}, int32 start = {0}, int32 one = {1}> {
                s = Shape(x)  wide = Gather(s, zero)  limit = Cast <to = 1> (wide)  go = Less(none, limit)
                last, y = Loop(, go, start) <body = b (int64 i, bool c, int32 at)
                                           => (bool again, int32 next, float[?] row) {
                    row = Gather(x, at)  next = Add(at, one)  real = Cast <to = 1> (next)
                    again = Less(real, limit) }> }""",
            ["n", 4],
        ),
    ],
)
def test_shapes_that_take_more_than_one_rule(annotated, text, expected):
    assert shapes(annotated(text))["y"] == expected
