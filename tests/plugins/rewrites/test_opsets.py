"""`prepare --opset`: symbolic and empty sizes, subgraphs, and what a refusal says."""

import itertools

import numpy as np
import onnx
import pytest
from preparing import ops, prepare, with_weights

from command import onnxray, refusal
from plain_runtime import open_session

WITH_EMPTY = [{"n": n, "m": m} for n, m in itertools.product([0, 1, 3], [0, 2])]
IN_THE_WAY = """g (float[1, 1, 4, 4] x, float[1, 2, 2, 2] grid, int64[1] axes) => (y, z, w) {
    a = Relu(x)  y = GridSample(a, grid)  z = ReduceMax(y, axes)  w = HardSwish(x)
}"""


def opset_of(model):
    return next(entry.version for entry in model.opset_import if entry.domain == "")


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (9, "y = Slice <starts = [1], ends = [3], axes = [2]> (x)"),
        (9, "v, i = TopK <k = 2> (x)  y = Neg(v)"),
        (10, "y = Clip <min = -0.5> (x)"),
        (10, "y = Pad <pads = [0, 0, 1, 0, 0, 2], value = 1.5> (x)"),
        (10, 's = Constant <value = float[3] {1, 1, 2.5}> ()  y = Resize <mode = "nearest"> (x, s)'),
        (9, "s = Constant <value = float[3] {1, 1, 2}> ()  y = Upsample(x, s)"),
        (11, "y = Softmax(x)"),
        (11, "y = LogSoftmax <axis = 0> (x)"),
        (11, "y = Hardmax <axis = 1> (x)"),
        (11, "a, b = Split <axis = 2> (x)  y = Sub(a, b)"),
        (11, "a = ReduceSum <axes = [1]> (x)  b = Squeeze <axes = [1]> (a)  y = ReduceMax <axes = [-1]> (b)"),
    ],
)
def test_raising_keeps_the_old_meaning(tmp_path, opset, nodes):
    text = f"g (float[n, m, 4] x) => (y) {{ {nodes} }}"
    assert opset_of(prepare(tmp_path, text, "--opset", 21, opset=opset)) == 21


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Softmax <axis = 1> (x)",
        "y = LayerNormalization(x, w, w)",
        "y = RMSNormalization(x, w)",
        "y = Trilu <upper = 0> (x)",
        "y = Gelu(x)",
        "t = Transpose <perm = [0, 2, 1]> (x)  y = GroupNormalization <num_groups = 2> (t, w, w)",
        "t = Transpose <perm = [1, 0, 2]> (x)  s = Shape(t)  y = Reshape <allowzero = 1> (x, s)",
        "t = Transpose <perm = [2, 1, 0]> (x)  s = Shape <start = 1> (t)  k = Constant <value_ints = [-1, 2]> ()"
        "  r = Concat <axis = 0> (k, s)  y = Reshape <allowzero = 1> (x, r)",
    ],
)
def test_lowering_holds_for_empty_inputs_too(tmp_path, nodes):
    model = with_weights(f"g (float[n, m, 4] x) => (y) {{ {nodes} }}", 23, w=[4])
    original, random = open_session(model), np.random.default_rng(0)

    def runs(sizes):
        try:
            return original.run(None, {"x": np.float32(random.random([sizes["n"], sizes["m"], 4]))})
        except Exception:
            return False

    result = prepare(tmp_path, model, "--opset", 11, sizes=[{"n": 2, "m": 3}, *filter(runs, WITH_EMPTY)])
    assert (opset_of(result), result.ir_version) == (11, 6)


@pytest.mark.parametrize(("opset", "parameters"), [(18, 2), (21, 4)])
def test_group_normalization_has_parameters_for_groups_or_for_channels(tmp_path, opset, parameters):
    text = "g (float[n, 4, m] x) => (y) { y = GroupNormalization <num_groups = 2> (x, w, b) }"
    prepare(tmp_path, with_weights(text, opset, w=[parameters], b=[parameters]), "--opset", 17 if opset > 18 else 21)


@pytest.mark.parametrize(
    ("equation", "second"),
    [("bij,bkj->kbi", "x"), ("...j,j", "w"), ("abc,d->dac", "w"), ("abc,dec->ebda", "x"), ("abc,c->", "w")],
)
def test_einsum(tmp_path, equation, second):
    text = f'g (float[n, m, 4] x) => (y) {{ y = Einsum <equation = "{equation}"> (x, {second}) }}'
    prepare(tmp_path, with_weights(text, w=[4]), "--opset", 11)


def test_an_uneven_split_of_a_free_axis(tmp_path):
    text = "g (float[n, m] x) => (a, b, c) { a, b, c = Split <num_outputs = 3> (x) }"
    for opset in (13, 11):
        prepare(tmp_path, text, "--opset", opset, sizes=[{"n": n, "m": 2} for n in (3, 5, 6, 7)])


def test_a_comparison_with_nan_stays_false(tmp_path):
    text = "g (float[3] x) => (y) <float one = {1}> { y = GreaterOrEqual(x, one) }"
    result = prepare(tmp_path, text, "--opset", 11)
    assert open_session(result).run(None, {"x": np.float32([np.nan, 1, 0])})[0].tolist() == [False, True, False]


def test_a_query_that_sees_no_key_gives_what_it_gave(tmp_path):
    text = "g (float[n, 4, m, 8] q, float[n, 2, m, 8] k, bool[m, m] mask) => (y) { y = Attention(q, k, k, mask) }"
    sizes = [{"n": 2, "m": m} for m in (1, 1, 1, 2, 2, 2, 3)]
    assert "Attention" not in ops(prepare(tmp_path, text, "--opset", 13, opset=23, sizes=sizes))


def test_subgraphs_and_functions_are_converted(tmp_path):
    text = """<ir_version: 10, opset_import: ["" : 20, "local" : 1]>
    g (float[n, m] x, bool c) => (y) {
        y = If(c) <then_branch = a () => (u) { u = local.Smooth(x) }, else_branch = b () => (v) { v = Mish(x) }>
    }
    <domain: "local", opset_import: ["" : 20]>
    Smooth (p) => (q) { q = Gelu(p) }"""
    result = prepare(tmp_path, text, "--opset", 12)
    assert {"Erf", "Softplus"} <= set(ops(result).split()) and not result.functions


def test_the_other_rewrites_use_the_raised_opset(tmp_path):
    gelu = prepare(tmp_path, "g (float[n, m] x) => (y) { y = Gelu(x) }", "--opset", 13)
    assert ops(prepare(tmp_path, gelu, "--opset", 20)) == "Gelu"


def test_what_folds_away_is_no_obstacle(tmp_path):
    text = "g (float[8] x) => (y) <int64 size = {8}> { w = HannWindow(size)  y = Mul(x, w) }"
    assert ops(prepare(tmp_path, text, "--opset", 11)) == "Mul"


def test_a_refusal_lists_all_nodes_and_leaves_the_file(model_file, tmp_path):
    (out := tmp_path / "out.onnx").write_bytes(b"as it was")
    message = refusal("prepare", model_file(IN_THE_WAY), "-o", out, "--opset", 11)
    assert "from opset 21 to 11; the lowest that works is 18" in message
    assert "node 1 (GridSample): in opset 15, there is no GridSample" in message
    assert 'node 2 (ReduceMax): in opset 17, "axes" is no constant' in message
    assert message.count("note:") == 2 and out.read_bytes() == b"as it was"
    onnxray("prepare", model_file(IN_THE_WAY), "-o", out, "--opset", 18)


@pytest.mark.parametrize(
    ("opset", "goal", "nodes", "reason"),
    [
        (21, 13, "y = Unheard(x)", "nothing is known of its operator"),
        (10, 13, "s = Constant <value = float[2] {1, 0.5}> ()  y = Resize(x, s)", "shrinking picks other elements"),
        (11, 13, "d, y = Dropout(x)", "its output 1 is used"),
        (21, 17, 'p = Constant <value_ints = [0, 1, 0, 1]> ()  y = Pad <mode = "wrap"> (x, p)', 'cannot be "wrap"'),
        (21, 24, "y = Cast <to = 18> (x)", "infinity saturates otherwise"),
        (21, 13, "g = Gelu(x)  y = Floor(g)", "reaches a discontinuity"),
        (21, 22, "y = Multinomial(x)", "highest that works is 21\n  note: node 0 (Multinomial): ONNX Runtime would no"),
        (21, 10, "y = Relu(x)", "to opsets 11 to 29"),
        (21, 99, "y = Relu(x)", "to opsets 11 to 29"),
    ],
)
def test_another_meaning_is_refused(model_file, tmp_path, opset, goal, nodes, reason):
    path = model_file(f"g (float[4, 4] x) => (y) {{ {nodes} }}", opset)
    assert reason in refusal("prepare", path, "-o", tmp_path / "out.onnx", "--opset", goal)


def test_a_step_can_be_ignored(model_file):
    path = model_file("g (float[n] x) => (y) { g = Gelu(x)  y = Floor(g) }")
    onnxray("prepare", path, "-o", path, "--opset", 13, "--ignore-discontinuities")
    assert "Erf" in ops(onnx.load(path))


def test_a_pipeline_names_the_rewrite(model_file, tmp_path):
    (tmp_path / "p.yaml").write_text("passes: [{set_opset: {version: 13, ignore_discontinuities: true}}]")
    path = model_file("g (float[n] x) => (y) { g = Gelu(x)  y = Floor(g) }")
    onnxray("prepare", path, "-o", path, "--pipeline", tmp_path / "p.yaml")
    assert opset_of(onnx.load(path)) == 13


def test_a_window_of_attention_is_spelled_out_below_opset_25(tmp_path):
    text = "g (float[n, 2, 5, 8] q) => (y) { y = Attention <left_window_size = 1> (q, q, q) }"
    assert b"window" not in prepare(tmp_path, text, "--opset", 24, opset=25).SerializeToString()
    assert ops(prepare(tmp_path, text.replace("= 1", "= -1"), "--opset", 24, opset=25)) == "Attention"


def test_a_masked_attention_is_no_step_for_the_nodes_before_it(tmp_path):
    text = "g (float[n, 2, m, 8] x, bool[m, m] mask) => (y) { q = Gelu(x)  y = Attention(q, q, q, mask) }"
    prepare(tmp_path, text, "--opset", 13, opset=23)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = SwiGLU <alpha = 0.5> (x, x)",
        'y = GeGLU <approximate = "tanh"> (x, x)',
        "y = Gemm <transA = 1, alpha = 0.5> (x, w)",
        'y = SpaceToDepth <blocksize = 2, mode = "CRD"> (x)',
        "y = MeanVarianceNormalization(x)",
        "i = Constant <value = int32[1, 2] {1, -1}> ()  y = GatherND(x, i)",
    ],
)
def test_the_newest_opsets_are_lowered_and_reached(tmp_path, nodes):
    """ONNX Runtime lacks opset 29, so the reference kernels are the witness there."""
    onnx.save(with_weights(f"g (float[2, 3, 4, 4] x) => (y) {{ {nodes} }}", 29, w=[4, 5]), tmp_path / "29.onnx")
    onnxray("prepare", tmp_path / "29.onnx", "-o", tmp_path / "13.onnx", "--opset", 13, "--verify")
    onnx.checker.check_model(onnx.load(tmp_path / "13.onnx"), full_check="MeanVariance" not in nodes)
    onnxray("prepare", tmp_path / "13.onnx", "-o", tmp_path / "29.onnx", "--opset", 29, "--verify")


def test_a_hamming_window_keeps_its_coefficients(model_file):
    path = model_file("g (int64 size) => (y) { y = HammingWindow(size) }", 28)
    onnxray("prepare", path, "-o", path, "--opset", 29)
    given = {attribute.name: attribute.f for attribute in onnx.load(path).graph.node[0].attribute}
    assert given == pytest.approx({"alpha": 25 / 46, "beta": 21 / 46})
    onnxray("prepare", path, "-o", path, "--opset", 17)
    assert not onnx.load(path).graph.node[0].attribute


@pytest.mark.parametrize(
    ("opset", "nodes", "reason"),
    [
        (19, 'y = AveragePool <kernel_shape = [1], strides = [4], auto_pad = "SAME_UPPER"> (x)', "may be negative"),
        (28, "y = Mod(x, x)", "floats need fmod"),
        (28, 'u = Cast <to = 2> (x)  y = BitShift <direction = "LEFT"> (u, u)', "no defined result"),
        (29, "y = HammingWindow(size)", "other coefficients"),
        (29, "y = MeanVarianceNormalization <axes = [0], epsilon = 0.5> (x)", "epsilon is fixed"),
        (29, 'i = Cast <to = 7> (x)  y = ScatterElements <reduction = "mean"> (x, i, x)', 'cannot be "mean"'),
    ],
)
def test_what_the_opset_before_cannot_say_is_refused(model_file, tmp_path, opset, nodes, reason):
    path = model_file(f"g (float[1, 1, 7] x, int64 size) => (y) {{ {nodes} }}", opset)
    assert reason in refusal("prepare", path, "-o", tmp_path / "out.onnx", "--opset", opset - 1)


def test_an_upsample_with_computed_scales_is_replaced(tmp_path):
    text = """g (float[n, m] x) => (y) <float[2] more = {1, 1.5}> {
        s = Shape(x)  f = Cast <to = 1> (s)  scales = Add(f, more)  u = Upsample(x, scales)  y = Clip <max = 0.5> (u)
    }"""
    result = prepare(tmp_path, text, opset=9)
    assert opset_of(result) == 11 and "Resize" in ops(result)


def test_splitting_heads_stays_one_reshape_though_sizes_may_be_0(tmp_path):
    text = """g (float[n, m, 8] x) => (y) <int64[2] heads = {-1, 2}> {
        s = Shape <end = 2> (x)  r = Concat <axis = 0> (s, heads)  y = Reshape <allowzero = 1> (x, r)
    }"""
    assert ops(prepare(tmp_path, text, "--opset", 13, sizes=[{"n": 2, "m": 3}, *WITH_EMPTY])) == "Reshape"
