import pytest
from preparing import constant, ops, prepare, with_weights

from text_model import metadata, parse_model, shapes

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] back = {-1},
    int64[1] far = {9223372036854775807}, int64[1] before = {-9223372036854775807}, int64[6] none = {0, 0, 0, 0, 0, 0},
    float half = {0.5}, float unit = {1}, float nought = {0}, float[1, 1, 1, 1] deep = {1}, bool no = {0}>"""


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Identity(x)", ""),
        ("t = Dropout(x)", ""),
        ("t, mask = Dropout(x, half, no)", ""),
        ("t = Cast <to = 1> (x)", ""),
        ("u = Cast <to = 10> (x) t = Cast <to = 1> (u)", "Cast Cast"),
        ("s = Shape(x) t = Reshape(x, s)", ""),
        ("s = Shape(x) t = Expand(x, s)", ""),
        ("t = Slice(x, zero, far, zero)", ""),
        ("t = Slice(x, zero, two, zero)", "Slice"),
        ("t = Slice(x, back, before, zero, back)", "Slice"),
        ("t = Transpose <perm = [0, 1, 2]> (x)", ""),
        ("t = Transpose(x)", "Transpose"),
        ("t = ReduceSum(x, one)", ""),
        ("t = ReduceSum <noop_with_empty_axes = 1> (x)", ""),
        ("t = ReduceL1(x, one)", "ReduceL1"),
        ("t = Pad(x, none)", ""),
        ("t = Concat <axis = 0> (x)", ""),
        ("t = Mul(unit, x)", ""),
        ("t = Div(unit, x)", "Div"),
        ("t = Add(x, nought)", "Add"),
        ("u = Mul(x, deep) t = ReduceMax <keepdims = 0> (u, one)", "Mul ReduceMax"),
        ("t = Where(no, half, x)", ""),
        ("u = Transpose <perm = [1, 2, 0]> (x) t = Transpose <perm = [2, 0, 1]> (u)", ""),
        ("u = Transpose <perm = [1, 2, 0]> (x) t = Transpose <perm = [1, 0, 2]> (u)", "Transpose"),
        ("u = Unsqueeze(x, zero) t = Squeeze(u, zero)", ""),
        ("u = Unsqueeze(x, zero) v = Unsqueeze(u, back) t = ReduceL1 <keepdims = 0> (v, none2)", "Unsqueeze ReduceL1"),
        ("s = Shape(x) e = Expand(half, s) t = Add(e, x)", "Add"),
        ("s = Shape(x) e = Expand(half, s) r = ReduceL1(x, zero) t = Add(e, r)", "Shape Expand ReduceL1 Add"),
        ("a = Sin(x) b = Sin(x) t = Add(a, b)", "Sin Add"),
        ("a = Elu <alpha = 1.0> (x) b = Elu <alpha = 2.0> (x) t = Add(a, b)", "Elu Elu Add"),
        ("dead = Sin(x) deader = Cos(dead) t = Abs(x)", "Abs"),
    ],
)
def test_only_what_does_something_is_left(tmp_path, body, left):
    constants = CONSTANTS.replace("<", "<int64[2] none2 = {1, 2}, ")
    text = f"g (float[n, 1, n] x) => (float[?, ?, ?] y) {constants} {{ {body} y = Neg(t) }}"
    assert ops(prepare(tmp_path, text)) == f"{left} Neg".strip()


def test_outputs_keep_their_names_whatever_they_equal(tmp_path):
    text = """g (float[n] x) => (float[n] a, float[n] b, float[n] c, float[n] d, int64[1] e) {
        t = Sin(x)  a = Identity(t)  b = Identity(t)  c = Identity(x)  d = Sin(x)  s = Shape(x)  e = Shape(s)
    }"""
    assert ops(prepare(tmp_path, text)) == "Sin Identity Identity Identity"


def reshaped(target, rank):
    return f"""g (float[n, m, 6] x) => (float[{", ".join("?" * rank)}] y)
        <int64[1] two = {{2}}, int64[1] three = {{3}}> {{
        n = Shape <end = 1> (x)  m = Shape <start = 1, end = 2> (x)  nm = Mul(n, m)
        s = Concat <axis = 0> ({target})  y = Reshape(x, s)
    }}"""


@pytest.mark.parametrize(
    ("target", "wanted"),
    [("n, m, two, three", [0, 0, 2, 3]), ("nm, three, two", [-1, 3, 2]), ("n, two, m, three", [0, 2, -1, 3])],
)
def test_a_reshape_target_becomes_constant(tmp_path, target, wanted):
    model = prepare(tmp_path, reshaped(target, len(wanted)), "--dim", "n=1:")
    assert ops(model) == "Reshape"
    assert constant(model, model.graph.node[0].input[1]) == wanted


def test_a_target_stays_computed_where_minus_one_could_not_tell(tmp_path):
    assert "Concat" in ops(prepare(tmp_path, reshaped("m, n, two, three", 4)))
    model = prepare(tmp_path, reshaped("n, two, m, three", 4), sizes=[{"n": 0, "m": 2}])
    assert "Concat" in ops(model)


def test_a_chain_of_reshapes_minds_its_zeros(tmp_path):
    text = """g (float[n, m, 6] x) => (float[?, ?, ?] y) <int64[2] a = {-1, 6}, int64[3] b = {0, 2, 3}> {
        t = Reshape(x, a)  y = Reshape(t, b)
    }"""
    assert ops(prepare(tmp_path, text)) == "Reshape"


def test_any_size_may_be_0(tmp_path):
    text = """g (float[m, 2] past, float[n, 2] x) => (bool y) <int64 zero = {0}> {
        new = Relu(x)  all = Concat <axis = 0> (past, new)  size = Size(past)  y = Greater(size, zero)
    }"""
    model = prepare(tmp_path, text, sizes=[{"n": 1, "m": 0}, {"n": 1, "m": 2}])
    assert "onnxray.assumes" not in metadata(model.graph)


def test_bound_dimensions_reach_inputs_and_outputs(tmp_path):
    model = prepare(tmp_path, reshaped("m, n, two, three", 4), "--dim", "n=2", sizes=[{"n": 2, "m": 3}])
    assert ops(model) == "Reshape"
    assert shapes(model) == {"x": [2, "m", 6], "y": ["m", 2, 2, 3]}


def test_constants_fold_and_equal_ones_merge(tmp_path):
    text = """g (float[2] x) => (float[2] y) <float[2] w = {1, 2}, float[2] same = {3, 6}> {
        k = Constant <value_float = 3.0> ()  p = Mul(w, k)  t = Add(x, p)  y = Div(t, same)
    }"""
    model = prepare(tmp_path, text)
    assert (ops(model), len(model.graph.initializer)) == ("Add Div", 1)
    assert ops(prepare(tmp_path, text, "--no-fold-constants")) == "Constant Mul Add Div"


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("d = DequantizeLinear(q, scale) t = Transpose(d)", "DequantizeLinear Transpose"),
        ("d = Cast <to = 1> (q) t = Mul(d, scale)", "Cast Mul"),
        ("t = Expand(scale, large)", "Expand"),
        ("d = Neg(default) t = Abs(d)", "Neg Abs"),
        (
            "a = RandomUniformLike(one) b = RandomUniformLike(one) d = Max(a, b) t = Floor(d)",
            "RandomUniformLike " * 2 + "Max Floor",
        ),
    ],
)
def test_what_must_not_be_folded(tmp_path, body, left):
    text = f"""g (float x, float[1, 1] default = {{2}}) => (float[?, ?] y)
        <int8[4, 5] q = {{{", ".join("7" * 20)}}}, float scale = {{0.5}}, int64[2] large = {{600, 600}},
         float[1, 1] one = {{1}}>
        {{ {body} y = Add(x, t) }}"""
    assert ops(prepare(tmp_path, text)) == f"{left} Add"


def test_a_large_weight_is_folded_only_if_no_copy_stays(tmp_path):
    text = "g (float[1, 600] x) => (float[1, 600] y) {{ t = Transpose(w) u = MatMul(x, t) y = {} }}"
    sizes = {"sizes": []}
    assert ops(prepare(tmp_path, with_weights(text.format("Neg(u)"), w=(600, 600)), **sizes)) == "MatMul Neg"
    assert "Transpose" in ops(prepare(tmp_path, with_weights(text.format("MatMul(u, w)"), w=(600, 600)), **sizes))


def test_an_if_whose_condition_is_proved_is_its_branch(tmp_path):
    text = """g (float[n] x) => (float[n] y, float[n] z) <int64 limit = {3}> {
        size = Size(x)  c = Greater(size, limit)
        y, z = If <then_branch = t () => (float[n] y, float[n] v) <float k = {2}> { y = Mul(x, k)  v = Identity(y) },
                   else_branch = e () => (float[n] u, float[n] v) { u = Neg(x)  v = Abs(x) }> (c)
    }"""
    assert "If" in ops(prepare(tmp_path, text))
    assert ops(prepare(tmp_path, text, "--dim", "n=4:", sizes=[{"n": 4}])) == "Mul Identity"
    assert ops(prepare(tmp_path, text, "--dim", "n=1:3", sizes=[{"n": 3}])) == "Neg Abs"


def test_a_loop_body_is_simplified_but_not_frozen(tmp_path):
    text = """g (float[n] x) => (float[?] y, int64[?] sizes, float[?] fixed) <int64 trips = {3}> {
        y, sizes, fixed = Loop <body = b (int64 i, bool c, float[?] v) => (bool more, float[?] w, int64 s, float k) {
            more = Identity(c)  u = Identity(v)  w = Concat <axis = 0> (u, x)  s = Size(v)
            h = Constant <value = float {2}> ()  k = Neg(h)
        }> (trips, , x)
    }"""
    assert ops(prepare(tmp_path, text)) == "Loop Identity Concat Size Constant"


def test_functions_are_inlined_through_all_levels(tmp_path):
    text = """g (float[n] x) => (float[n] y) { t = local.Outer <a = 0.25> (x)  y = local.Outer(t) }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        Outer <a: float = 0.5> (p) => (r) { t = local.Inner <b: float = @a> (p)  r = Neg(t) }
        <domain: "local", opset_import: ["" : 21]>
        Inner <b> (p) => (r) { r = LeakyRelu <alpha: float = @b> (p) }"""
    model = prepare(tmp_path, text)
    assert (ops(model), len(model.functions)) == ("LeakyRelu Neg LeakyRelu Neg", 0)


def test_an_old_model_keeps_its_true_inputs(tmp_path):
    model = parse_model("""<ir_version: 3, opset_import: ["" : 8]>
        g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { t = Neg(w)  y = Add(x, t) }""")
    assert [value.name for value in prepare(tmp_path, model).graph.input] == ["x"]


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_deprecated_operators_are_replaced_with_all_that_changes_on_the_way(tmp_path, mode):
    text = f"""g (float[n, 1, m, 2] x) => (float[?, ?, ?, ?] y)
        <float[4] scales = {{1, 1, 2, 2.5}}, int64[1, 1, 1, 1] at = {{1}}, float[1, 1, 1, 1] new = {{9}}> {{
        a = Upsample <mode = "{mode}"> (x, scales)  b = Clip <max = 0.5> (a)
        c = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 1], value = 0.25> (b)
        d = Slice <starts = [1], ends = [9], axes = [3]> (c)
        e, where = TopK <k = 3> (d)  y = Scatter <axis = 3> (e, at, new)
    }}"""
    model = prepare(tmp_path, text, opset=9)
    assert (ops(model), model.opset_import[0].version) == ("Resize Clip Pad Slice TopK ScatterElements", 11)


def test_an_experimental_operator_keeps_the_model_at_its_opset(tmp_path):
    text = """g (float[2, 2, 2, 2] x) => (float[2, 2, 4, 4] y) {
        a = ImageScaler <scale = 2.0, bias = [1.0, 2.0]> (x)  y = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (a)
    }"""
    assert prepare(tmp_path, text, opset=8).opset_import[0].version == 8


def test_sizes_that_pass_through_a_reciprocal_round_as_before(tmp_path):
    text = """g (float[n] x) => (int64 y) <float wanted = {800}> {
        size = Size(x)  side = Cast <to = 1> (size)  r = Reciprocal(side)  scale = Mul(r, wanted)
        scaled = Mul(side, scale)  y = Cast <to = 7> (scaled)
    }"""
    prepare(tmp_path, text, sizes=[{"n": n} for n in range(1, 300)])


def sliced(name, source, start, end, axis, step=1):
    bounds = {"start": start, "end": end, "axis": axis, "step": step}
    constants = " ".join(f"{name}_{key} = Constant <value_ints = [{value}]> ()" for key, value in bounds.items())
    return f"{constants} {name} = Slice({source}, {', '.join(f'{name}_{key}' for key in bounds)}) "


@pytest.mark.parametrize("opset", [12, 21])
@pytest.mark.parametrize(
    ("body", "left"),
    [
        (sliced("a", "x", -2, 99, 1) + sliced("b", "x", 0, 4, -1), "Split"),
        (sliced("a", "x", 3, 6, 1) + sliced("b", "x", 0, 4, 1), "Slice Slice"),
        (sliced("a", "x", 3, 5, 1) + sliced("b", "x", 0, 3, 1), "Slice Slice"),
        (sliced("a", "x", 3, 6, 1) + sliced("b", "x", 0, 3, 1, 2), "Slice Slice"),
        (sliced("t", "x", -1, -9, 0, -2) + sliced("a", "t", 1, 6, -1, 2) + "b = Neg(x)", "Slice Neg"),
        (sliced("t", "x", 1, 6, 1) + sliced("a", "t", 1, 6, -1, 2) + "b = Neg(x)", "Slice Slice Neg"),
    ],
)
def test_slices_merge(tmp_path, body, left, opset):
    text = f"g (float[n, 6] x) => (float[?, ?] a, float[?, ?] b) {{ {body} }}"
    assert ops(prepare(tmp_path, text, opset=opset)) == left


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Cast <to = 11> (x) y = Cast <to = 1> (t)", "Identity"),
        ("b = Cast <to = 9> (x) t = Cast <to = 7> (b) y = Cast <to = 1> (t)", "Cast Cast"),
        ("t = Cast <to = 7> (x) y = Cast <to = 1> (t)", "Cast Cast"),
        ("e = Exp(x) s = Sqrt(e) r = Reciprocal(s) y = Mul(r, x)", "Exp Sqrt Div"),
        ("e = Exp(x) s = Sqrt(e) r = Div(unit, s) y = Mul(x, r)", "Exp Sqrt Div"),
        ("e = Exp(x) s = Sqrt(e) r = Div(half, s) y = Mul(x, r)", "Exp Sqrt Div Mul"),
        ("u = Unsqueeze(x, zero) t = Transpose <perm = [1, 2, 0]> (u) y = Flatten <axis = 2> (t)", "Reshape"),
        ("u = Unsqueeze(x, zero) t = Transpose(u) y = Flatten <axis = 2> (t)", "Unsqueeze Transpose Flatten"),
    ],
)
def test_one_node_stands_for_two(tmp_path, body, left):
    assert ops(prepare(tmp_path, f"g (float[n, 3] x) => (float[?, ?] y) {CONSTANTS} {{ {body} }}")) == left


@pytest.mark.parametrize("mark", ["?", "-1"])
def test_sizes_that_have_a_mark_for_a_name_are_unrelated(tmp_path, mark):
    model = parse_model("g (float[n] x, float[n] z) => (float[?] y) { s = Shape(z) e = Expand(x, s) y = Neg(e) }")
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = mark
    prepared = prepare(tmp_path, model, sizes=[{mark: 2}])
    assert ops(prepared) == "Shape Expand Neg"
    assert (shapes(prepared)["x"], shapes(prepared)["z"]) == (["x_0"], ["z_0"])
