import pytest

from notes import value_notes


def constants(model):
    return set(value_notes(model, "constant"))


def test_a_shape_is_not_constant_even_where_it_is_known(annotated):
    model = annotated("g (float[3] X) => (s, t) <float[2] W = {1, 2}> { s = Shape(X) t = Shape(W) }")
    assert constants(model) == {"W", "t"}


@pytest.mark.parametrize(("ir_version", "expected"), [(3, {"W", "Y"}), (4, set())])
def test_an_initializer_that_is_an_input(annotated, ir_version, expected):
    header = f'<ir_version: {ir_version}, opset_import: ["" : 8]>'
    assert constants(annotated(header + "g (float[2] W = {1, 2}) => (Y) { Y = Neg(W) }")) == expected


def test_chance_and_unknown_operators_are_not_constant(annotated):
    model = annotated("""g () => (a, b, c, d) <float[2] W = {1, 2}, float ratio = {0.5}, bool on = {1}> {
        a = RandomUniformLike <seed = 1.0> (W)
        b = Dropout(W, ratio, on)
        c = Dropout(W)
        d = my.Mystery(W)
    }""")
    assert constants(model) == {"W", "ratio", "on", "c"}


@pytest.mark.parametrize(
    ("branch", "expected"),
    [("Neg(W)", {"t", "Y"}), ("Neg(X)", set()), ("RandomNormalLike(W)", set())],
)
def test_a_branch_counts_with_its_captures_and_nodes(annotated, branch, expected):
    model = annotated(f"""g (float[2] X) => (Y) <float[2] W = {{1, 2}}, bool c = {{1}}> {{
        Y = If(c) <then_branch = a () => (t) {{ t = {branch} }}, else_branch = b () => (e) {{ e = Abs(W) }}>
    }}""")
    assert constants(model) == {"W", "c", "e"} | expected


def test_what_a_loop_carries_varies_even_if_the_loop_is_constant(annotated):
    model = annotated("""g () => (Y) <float[2] W = {1, 2}, int64 n = {3}> {
        Y = Loop(n, , W) <body = b (int64 i, bool go, float[2] sum) => (more, next) {
            more = Identity(go)
            step = Abs(W)
            next = Add(sum, step)
        }>
    }""")
    assert constants(model) == {"W", "n", "step", "Y"}


def test_a_call_is_as_deterministic_as_its_body(annotated):
    model = annotated("""<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
        g () => (a, b) <float[2] W = {1, 2}> { a = f.Plain(W) b = f.Outer(W) }
        <domain: "f", opset_import: ["" : 21]> Plain (x) => (y) { y = Neg(x) }
        <domain: "f", opset_import: ["" : 21]> Noise (x) => (y) { y = RandomNormalLike(x) }
        <domain: "f", opset_import: ["" : 21, "f" : 1]> Outer (x) => (y) { y = f.Noise(x) }""")
    assert constants(model) == {"W", "a"}
