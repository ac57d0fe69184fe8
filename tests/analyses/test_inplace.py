import pytest

from notes import node_notes
from random_flow import IN_PLACE, VIEWS, random_flow
from text_model import metadata


def claims(model):
    return node_notes(model, "inplace_reuse")


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("Y = Relu(a)", "0:0:equal"),
        ("Y = Add(X, a)", "0:1:equal"),
        ("Y = Mul(a, a)", "0:0:equal"),
        ("Y = Cast <to = 10> (a)", "0:0:greater"),
        ("Y = Cast <to = 11> (a)", None),
        ("Y = Relu(X)", None),
        ("Y = MatMul(a, X)", None),
        ("Y = Transpose(a)", None),
        ("Y = Sum(a, X, a)", None),
        ("Y = Relu(a) later = Neg(a)", None),
        ("row = Neg(R) Y = Add(row, X)", None),
        ("w = Neg(W) Y = Add(w, R)", None),
        ("v = Identity(X) Y = Relu(v)", None),
        ("v = Identity(W) Y = Add(v, R)", None),
        ("v = Flatten(a) Y = Relu(v)", "0:0:equal"),
        ("v = Flatten(a) Y = Relu(v) later = Neg(a)", None),
        ("v = Flatten(a) Y = Relu(a) later = Neg(v)", None),
        ("v = my.Mystery(X) Y = Identity(v)", None),
        ("list = SequenceConstruct(a) Y = Relu(a) later = ConcatFromSequence <axis = 0> (list)", None),
        ("v = OptionalGetElement(X) Y = Relu(v)", None),
        ("rows = SplitToSequence(a) at = Constant <value_int = 0> () row = SequenceAt(rows, at) Y = Add(a, row)", None),
        ("v = Concat <axis = 0> (X, X) Y = Relu(v)", "0:0:equal"),
    ],
)
def test_one_claim(annotated, nodes, expected):
    text = f"g (float[2, 2] X, float[2] R) => (Y) <float[2] W = {{1, 2}}> {{ a = Abs(X) {nodes} }}"
    assert claims(annotated(text)).get("Y") == expected


def test_the_storage_of_an_output_is_kept(annotated):
    assert claims(annotated("g (float[2] X) => (v, Y) { a = Abs(X) v = Identity(a) Y = Relu(a) }")) == {}


def test_sizes_must_be_proved_equal(annotated):
    model = annotated("g (float[n] X, float[m] Z) => (Y, S) { a = Abs(X) Y = Add(a, Z) b = Abs(X) S = Add(b, X) }")
    assert claims(model) == {"S": "0:0:equal"}


def test_inputs_are_overwritten_only_on_request(annotated, tmp_path):
    pipeline = tmp_path / "pipeline.yaml"
    pipeline.write_text("passes: [inplace: {overwrite_inputs: true}]")
    text = "g (float[2] X, float[2] D = {1, 2}) => (Y, Z) { Y = Relu(X) Z = Relu(D) }"
    assert claims(annotated(text, "--pipeline", pipeline)) == {"Y": "0:0:equal"}


def test_a_body_overwrites_only_its_own_intermediates(annotated):
    model = annotated("""g (float[2] X, int64 n) => (Y) {
        outer = Abs(X)
        Y = Loop(n, , X) <body = b (int64 i, bool go, float[2] sum) => (go, next) {
            view = Identity(outer)
            from_outer = Neg(view)
            from_carried = Neg(sum)
            next = Add(from_outer, from_carried)
        }>
    }""")
    assert claims(model) == {"next": "0:0:equal"}


@pytest.mark.parametrize(("op", "expected"), [("Identity", None), ("Neg", "0:0:equal")])
def test_a_branch_may_return_a_view(annotated, op, expected):
    model = annotated(f"""g (float[2] X, bool c) => (Y) {{
        r = If(c) <then_branch = a () => (t) {{ t = {op}(X) }}, else_branch = b () => (e) {{ e = Abs(X) }}>
        Y = Relu(r)
    }}""")
    assert claims(model).get("Y") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Identity(x)", None),
        ("y = Constant <value_floats = [1.0, 2.0]> ()", None),
        ("held = Optional(x) y = OptionalGetElement(held)", None),
        ("y = Neg(x)", "0:0:equal"),
    ],
)
def test_a_function_may_return_a_view_or_a_constant(annotated, body, expected):
    model = annotated(f"""<ir_version: 10, opset_import: ["" : 21, "f" : 1]>
        g (float[2] X) => (Y) {{ r = f.Outer(X) Y = Relu(r) }}
        <domain: "f", opset_import: ["" : 21, "f" : 1]> Outer (x) => (y) {{ y = f.Inner(x) }}
        <domain: "f", opset_import: ["" : 21]> Inner (x) => (y) {{ {body} }}""")
    assert claims(model).get("Y") == expected


@pytest.mark.parametrize("seed", range(10))
def test_following_every_claim_destroys_nothing_that_is_needed(annotated, seed):
    model, row_bytes = random_flow(seed)
    graph = annotated(model).graph
    storage = {"X": ["X"], "last": ["last"]}  # the values that each storage holds now
    overwritten = 0
    for node in graph.node:
        assert all(name in storage[name] for name in node.input)
        target, claim = node.output[0], metadata(node).get("onnx_light.inplace_reuse")
        storage[target] = storage[node.input[0]] if node.op_type in VIEWS else []
        if claim and node.op_type not in VIEWS:
            source = node.input[int(claim.split(":")[1])]
            assert node.op_type in IN_PLACE
            assert row_bytes[source] >= row_bytes[target]
            assert claim.endswith("equal") == (row_bytes[source] == row_bytes[target])
            storage[target] = storage[source]
            storage[target].clear()
            overwritten += 1
        storage[target].append(target)
    assert all(value.name in storage[value.name] for value in [*graph.input, *graph.output])
    assert overwritten > 0


@pytest.mark.parametrize(
    ("source", "expected"),
    [("Dropout(W, half, yes)", None), ("my.Mystery(W)", None), ("RandomUniformLike(W)", "0:0:equal")],
)
def test_what_a_runtime_may_take_for_a_constant_is_kept(annotated, source, expected):
    given = "<float[2] W = {1, 2}, float half = {0.5}, bool yes = {1}, float[2] a>"
    model = annotated(f"g () => (Y) {given} {{ a = {source} b = Neg(a) Y = Relu(b) }}")
    assert claims(model).get("Y") == expected


@pytest.mark.parametrize("later", ["Y = Relu(d) Z = Neg(a)", "Y = Relu(a) Z = Neg(d)"])
def test_a_dropout_that_may_train_may_also_be_a_view(annotated, later):
    model = annotated(f"g (float[2] X, bool training) => (Y, Z) {{ a = Abs(X) d = Dropout(a, , training) {later} }}")
    assert claims(model) == {"Z": "0:0:equal"}


def test_an_item_is_kept_though_the_type_of_its_sequence_is_unknown(annotated):
    model = annotated("""g (float[2] X, int64 at) => (Y) <float[2] item> {
        list = my.Mystery(X) item = SequenceAt(list, at) Y = Relu(item)
    }""")
    assert claims(model) == {}
