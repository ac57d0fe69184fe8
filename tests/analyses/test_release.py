from notes import node_notes
from text_model import parse_model


def test_lists_have_inputs_then_captures_then_unread_outputs(annotated):
    model = annotated("""g (float[2] X, bool c) => (Y) {
        a = Neg(X)
        b = Abs(X)
        k = Not(c)
        Y, unread = If(k) <
            then_branch = t () => (t1, t2) { inner = Add(b, a) t1 = Neg(inner) t2 = Neg(t1) },
            else_branch = e () => (e1, e2) { e1 = Neg(b) e2 = Neg(a) }>
    }""")
    assert node_notes(model, "release_after") == {"Y": "k;b;a;unread", "t1": "inner"}
    assert node_notes(model, "not_used_after") == {"b": "X", "k": "c"}


def test_a_value_is_listed_once_and_an_output_never(annotated):
    model = annotated("g (float[2] X) => (X, b, Y) { a = Neg(X) b = Mul(a, a) Y = Neg(b) }")
    assert node_notes(model, "release_after") == {"b": "a"}
    assert node_notes(model, "not_used_after") == {}


def test_a_loop_body_never_frees_what_it_captures(annotated):
    model = annotated("""g (float[2] X, int64 n) => (Y) {
        step = Neg(X)
        Y = Loop(n, , X) <body = b (int64 i, bool go, float[2] sum) => (go, next) { next = Add(sum, step) }>
    }""")
    assert node_notes(model, "release_after") == {"Y": "step"}
    assert node_notes(model, "not_used_after") == {"Y": "n;X", "next": "sum"}


def test_names_with_separators_are_escaped(annotated):
    model = parse_model("g (float[2] X) => (Y) { a = Neg(X) b = Neg(a) Y = Neg(b) }")
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "50%;off"
    model = annotated(model)
    assert node_notes(model, "release_after") == {"b": "50%25%3Boff", "Y": "b"}
    assert node_notes(model, "lifetime_names_encoding") == {"b": "percent"}
