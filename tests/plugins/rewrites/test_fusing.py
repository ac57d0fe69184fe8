import pytest
from preparing import ops, prepare, with_weights

STATISTICS = dict.fromkeys(["scale", "shift", "mean", "variance"], (4,))


@pytest.mark.parametrize(
    ("pad", "conv", "left"),
    [
        ("Pad(x, sides)", "<pads = [1, 0, 0, 2], group = 2>", "Conv"),
        ("Pad(x, last, , axis)", '<auto_pad = "VALID", group = 2>', "Conv"),
        ("Pad(x, sides)", '<auto_pad = "SAME_UPPER", group = 2>', "Pad Conv"),
        ('Pad <mode = "edge"> (x, sides)', "<group = 2>", "Pad Conv"),
        ("Pad(x, sides, one)", "<group = 2>", "Pad Conv"),
        ("Pad(x, last, , batch)", "<group = 2>", "Pad Conv"),
        ("Pad(x, cut, , axis)", "<group = 2>", "Pad Conv"),
    ],
)
def test_pad_and_batch_normalization_go_into_conv(tmp_path, pad, conv, left):
    text = f"""g (float[n, 2, 4, 5] x) => (float[?, ?, ?, ?] y) <int64[8] sides = {{0, 0, 1, 2, 0, 0, 3, 0}},
        int64[2] last = {{1, 2}}, int64[2] cut = {{-1, 0}}, int64[1] axis = {{-1}},
        int64[1] batch = {{0}}, float one = {{1}}> {{
        p = {pad}  c = Conv {conv} (p, w, b)  y = BatchNormalization <epsilon = 0.1> (c, scale, shift, mean, variance)
    }}"""
    assert ops(prepare(tmp_path, with_weights(text, w=(4, 1, 2, 2), b=(4,), **STATISTICS))) == left


def test_a_conv_that_is_read_elsewhere_keeps_its_weights(tmp_path):
    text = """g (float[n, 2, 4] x) => (float[n, 4, 3] y, float[n, 4, 3] c) {
        c = Conv(x, w)  y = BatchNormalization(c, scale, shift, mean, variance)
    }"""
    assert ops(prepare(tmp_path, with_weights(text, w=(4, 2, 2), **STATISTICS))) == "Conv BatchNormalization"


@pytest.mark.parametrize(
    ("opset", "gamma", "left"),
    [
        (21, (6, 1, 1), "GroupNormalization"),
        (21, (6,), "GroupNormalization Mul Add"),
        (18, (6, 1, 1), "Reshape InstanceNormalization Reshape Mul Add"),
    ],
)
def test_group_normalization(tmp_path, opset, gamma, left):
    text = """g (float[n, 6, m, 6] x) => (float[n, 6, m, 6] y) <int64[3] groups = {0, 2, -1}> {
        a = Reshape(x, groups)  b = InstanceNormalization <epsilon = 0.01> (a, s, t)  shape = Shape(x)
        c = Reshape(b, shape)  d = Mul(c, gamma)  y = Add(beta, d)
    }"""
    model = with_weights(text, opset, s=(2,), t=(2,), gamma=gamma, beta=(1, 6, 1, 1))
    assert "GroupNormalization" not in ops(prepare(tmp_path, model))
    (tmp_path / "pipeline.yaml").write_text("passes: [shrink_shapes, fuse_group_norm, remove_dead]")
    assert (
        ops(prepare(tmp_path, model, "--pipeline", tmp_path / "pipeline.yaml", "--dim", "n=1:", "--dim", "m=1:"))
        == left
    )


def normalization(body, axes="-1"):
    return f"""g (float[n, 4, 4] x) => (float[n, 4, 4] y)
        <int64[{len(axes.split())}] axes = {{{axes}}}, float two = {{2}}, float one = {{1}}, float epsilon = {{0.1}}>
        {{ {body} }}"""


CENTERED = "mean = ReduceMean(x, axes) d = Sub(x, mean) "
ROOT = "variance = ReduceMean(square, axes) sum = Add(variance, epsilon) root = Sqrt(sum) "
LAYER = CENTERED + "square = Pow(d, two) " + ROOT + "z = Div(d, root) t = Mul(z, gamma) y = Add(t, beta)"


@pytest.mark.parametrize(
    ("text", "weight", "left"),
    [
        (normalization(LAYER), (4,), "LayerNormalization"),
        (normalization(LAYER, "2, 1"), (4, 4), "LayerNormalization"),
        (normalization(LAYER), (4, 1), "LayerNormalization Mul Add"),
        (normalization(LAYER, "1"), (4,), "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"),
        (
            normalization(CENTERED + "square = Mul(d, d) " + ROOT + "r = Reciprocal(root) y = Mul(r, d)"),
            (4,),
            "LayerNormalization",
        ),
        (
            normalization("square = Pow(x, two) " + ROOT + "r = Div(one, root) z = Mul(x, r) y = Mul(gamma, z)"),
            (4,),
            "RMSNormalization",
        ),
        (normalization("square = Pow(x, two) " + ROOT + "y = Div(gamma, root)"), (4,), "Pow ReduceMean Add Sqrt Div"),
    ],
    ids=range(7),
)
def test_layer_and_rms_normalization(tmp_path, text, weight, left):
    assert ops(prepare(tmp_path, with_weights(text, 23, gamma=weight, beta=weight))) == left


ERF = "a = Div(x, root) e = Erf(a) p = Add(e, one) "
TANH = "c = Pow(x, three) k = Mul(c, small) s = Add(x, k) a = Mul(s, slope) e = Tanh(a) p = Add(one, e) "


@pytest.mark.parametrize(
    ("opset", "body", "fused"),
    [
        (20, ERF + "t = Mul(x, p) y = Mul(t, half)", True),
        (20, ERF + "t = Mul(half, p) y = Mul(x, t)", True),
        (20, TANH + "t = Mul(x, half) y = Mul(t, p)", True),
        (19, ERF + "t = Mul(x, p) y = Mul(t, half)", False),
        (20, ERF + "t = Mul(x, p) y = Mul(t, slope)", False),
        (20, ERF.replace("Erf", "Tanh") + "t = Mul(x, p) y = Mul(t, half)", False),
    ],
)
def test_gelu(tmp_path, opset, body, fused):
    text = f"""g (float[n, 8] x) => (float[n, 8] y) <float root = {{1.4142135}}, float one = {{1}},
        float half = {{0.5}}, float three = {{3}}, float small = {{0.044715}}, float slope = {{0.7978846}}>
        {{ {body} }}"""
    assert (ops(prepare(tmp_path, text, opset=opset)) == "Gelu") == fused


@pytest.mark.parametrize(
    ("gemm", "target", "left"),
    [
        ("Gemm(rows, w, b)", "-1, 2, 4", "MatMul Add"),
        ("Gemm(rows, w)", "-1, 2, 4", "MatMul"),
        ("Gemm <transB = 1> (rows, w, b)", "-1, 2, 4", "Reshape Gemm Reshape"),
        ("Gemm(rows, w, b)", "2, -1, 4", "Reshape Gemm Reshape"),
    ],
)
def test_a_gemm_over_flattened_axes(tmp_path, gemm, target, left):
    text = f"""g (float[n, 2, 4] x) => (float[?, ?, 4] y) <int64[2] flat = {{-1, 4}}, int64[3] target = {{{target}}}> {{
        rows = Reshape(x, flat)  product = {gemm}  y = Reshape(product, target)
    }}"""
    assert ops(prepare(tmp_path, with_weights(text, w=(4, 4), b=(4,)))) == left


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("p = MatMul(x, W) s = Add(row, p) t = Mul(s, row)", "MatMul Add"),
        ("p = MatMul(x, W) s = Add(p, row) u = Transpose(s) t = Div(u, number)", "MatMul Add Transpose"),
        ("p = MatMul(x, W) u = Transpose <perm = [0, 1, 3, 2]> (p) t = Mul(u, row)", "MatMul Transpose Mul"),
        ("p = MatMul(x, W) t = Mul(p, column)", "MatMul Mul"),
        ("p = MatMul(x, W) t = Div(number, p)", "MatMul Div"),
        ("p = MatMul(x, W) s = Mul(p, number) t = Add(s, p)", "MatMul Mul Add"),
        ("p = MatMul(x, W) s = Mul(p, number) t = MatMul(s, W)", "MatMul Mul MatMul"),
        ("p = MatMul(x, W) s = Add(p, x) t = Mul(s, number)", "MatMul Add Mul"),
        ("p = Conv(x, K, row) s = Mul(p, planes) t = Sub(s, planes)", "Conv"),
        ("p = Conv(x, K) s = Add(p, planes) t = Div(s, number)", "Conv"),
        ("p = Conv(x, K) t = Mul(p, row)", "Conv Mul"),
        ("p = Conv(x, K) t = Sub(planes, p)", "Conv Sub"),
        ("f = Flatten <axis = 3> (x) p = MatMul(f, W) t = Add(p, row)", "Flatten Gemm"),
        ("f = Flatten <axis = 3> (x) p = Gemm <transB = 1, alpha = 2.0> (f, W, row) t = Mul(p, row)", "Flatten Gemm"),
        ("f = Flatten <axis = 3> (x) p = Gemm <beta = 2.0> (f, W, row) t = Add(p, row)", "Flatten Gemm Add"),
    ],
)
def test_constant_factors_and_terms_go_into_the_layer(tmp_path, body, left):
    text = f"g (float[n, 3, 3, 3] x) => (float[?, ?] y) {{ {body} r = Tanh(t) y = Flatten(r) }}"
    weights = {"W": (3, 3), "K": (3, 3, 1, 1), "row": (3,), "column": (3, 1), "planes": (3, 1, 1), "number": ()}
    assert ops(prepare(tmp_path, with_weights(text, **weights))).removesuffix(" Flatten") == f"{left} Tanh"
