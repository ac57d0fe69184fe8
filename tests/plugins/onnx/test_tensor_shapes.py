"""Symbolic shapes and requirements of the operators that make, move and select elements."""

import onnx
import pytest

from command import onnxray, onnxray_json, refusal
from text_model import evaluate, shapes

FAR = 2**63 - 1


def graph(inputs, body, **lists):
    """A model with the output y. Each keyword becomes an int64 constant."""
    constants = [
        f"int64 {name} = {{{value}}}"
        if isinstance(value, int)
        else f"int64[{len(value)}] {name} = {{{', '.join(map(str, value))}}}"
        for name, value in lists.items()
    ]
    return f"g ({inputs}) => (y) {'<' + ', '.join(constants) + '>' if constants else ''} {{ {body} }}"


def sliced(start, end, step=1):
    return graph("float[n] x", "y = Slice(x, s, e, a, t)", s=[start], e=[end], a=[0], t=[step])


BLOCKS = graph(
    "float[h, w] x",
    "s = Shape(x) q = Div(s, four) a, b = Split<num_outputs=2>(q) "
    "t = Concat<axis=0>(a, four, b, four) y = Reshape(x, t)",
    four=[4],
)
COUNTING = "s = Size(x) r = Range(zero, s, one) "
EXACT = [
    (BLOCKS, ["h // 4", 4, "w // 4", 4]),
    (sliced(0, 10), ["min(n, 10)"]),
    (sliced(-3, FAR), ["min(n, 3)"]),
    (sliced(1, FAR), ["max(n - 1, 0)"]),
    (sliced(0, FAR, 2), ["(n + 1) // 2"]),
    (sliced(-1, -FAR - 1, -1), ["n"]),
    (sliced(-FAR, -FAR, -1), ["min(n, 1)"]),
    (sliced(-1, -FAR, -FAR - 1), ["min(n, 1)"]),
    (graph("float[a, b, 6] x", "y = Reshape(x, t)", t=[0, -1, 2]), ["a", "3*b", 2]),
    (graph("float[a, 6] x, int64[1] k", "t = Concat<axis=0>(k, two) y = Reshape(x, t)", two=[2]), ["3*a", 2]),
    (graph("float[a, b, 6] x", "y = Flatten<axis=-1>(x)"), ["a*b", 6]),
    (graph("float[1, 3, 1] x", "y = Squeeze(x)"), [3]),
    (graph("float[1, 3] x, int64[1] axes", "y = Squeeze(x, axes)"), [3]),
    (graph("float[n, 2] x", "y = Pad(x, p)", p=[2, 0, -1, 1]), ["n + 1", 3]),
    (graph("float[n] x", "y, z = Split<num_outputs=2>(x)"), ["(n + 1) // 2"]),
    (graph("float[n, 1] x", "y = Expand(x, t)", t=[2, 1, 3]), [2, "n", 3]),
    (graph("float[n, 2] x", "y = Tile(x, t)", t=[3, 0]), ["3*n", 0]),
    (graph("float[n] x", "s = Shape(x) o = ConstantOfShape<value=int64[1]{1}>(s) y = NonZero(o)"), [1, "n"]),
    (graph("float[n] x", "s = Size(x) y = Range(zero, s, three)", zero=0, three=3), ["(n + 2) // 3"]),
    (graph("float[n] x", COUNTING + "l = Gather(r, i) y = ConstantOfShape(l)", zero=0, one=1, i=[-1]), ["n - 1"]),
    (graph("float[1, n, 1] x", "y = STFT(x, step, , size)", step=4, size=8), [1, "(n - 4) // 4", 5, 2]),
    (graph("float[b, n, 1] x", "y = DFT<onesided=1>(x)"), ["b", "(n + 2) // 2", 2]),
]


@pytest.mark.parametrize(("text", "expected"), EXACT)
def test_exact_shape(annotated, text, expected):
    assert shapes(annotated(text))["y"] == expected


def test_cutting_into_blocks_requires_whole_ones(model_file):
    path = model_file(BLOCKS)
    found = onnxray_json("analyze", path, "--dim", "h=1:")["requirements"]
    assert {need["condition"] for need in found} >= {"h % 4 == 0", "w % 4 == 0"}


def test_a_computed_zero_copies_where_that_fits(annotated):
    text = graph(
        "float[n, 8] x",
        "s = Shape<end=1>(x) q = Div(s, four) t = Concat<axis=0>(q, rest) y = Reshape(x, t)",
        four=[4],
        rest=[-1],
    )
    rows = shapes(annotated(text))["y"][0]
    assert [evaluate(rows, {"n": n}) for n in (1, 2, 3, 4, 8)] == [1, 2, 3, 1, 2]


def test_gemm_leaves_the_rank_of_a_squeezed_input_open(annotated):
    found = shapes(annotated(graph("float[n, 4, 1] x, float[4, 3] w", "a = Squeeze(x) y = Gemm(a, w)")))
    assert found["a"] is None and found["y"][1] == 3


def test_rank_is_unknown_where_a_size_may_be_one(annotated):
    assert shapes(annotated(graph("float[3, n] x", "y = Squeeze(x)")))["y"] is None
    # ONNX Runtime takes the axes [0, 0] for [0].
    assert shapes(annotated(graph("float[1, 3, 1] x, int64[2] axes", "y = Squeeze(x, axes)")))["y"] is None


def test_unknown_bounds_leave_the_other_axes(annotated):
    text = graph("float[n, m] x, int64[1] e", "y = Slice(x, s, e, a)", s=[0], a=[1])
    rows, columns = shapes(annotated(text))["y"]
    assert rows == "n" and columns.isidentifier() and columns not in ("n", "m")


def test_counts_that_depend_on_data_are_named_apart(annotated):
    found = shapes(annotated(graph("float[n] x, float[n] w", "y = NonZero(x) z = NonZero(w) u, i, j, c = Unique(x)")))
    assert len({found["y"][1], found["z"][1], found["u"][0], "n"}) == 4
    assert found["u"] == found["i"] == found["c"] and found["j"] == ["n"]


REQUIREMENTS = [
    (graph("float[n] x, float[512, 4] w", COUNTING + "y = Gather(w, r)", zero=0, one=1), ["n <= 512"]),
    (
        graph("float[n] x, float[512] w", COUNTING + "u = Expand(r, t) y = Gather(w, u)", zero=0, one=1, t=[2, 1]),
        ["n <= 512"],
    ),
    (
        graph("float[n] x, float[6] w", "s = Shape(x) i = Slice(p, z, s) y = Gather(w, i)", z=[0], p=range(2, 20)),
        ["n <= 4"],
    ),
    (
        graph(
            "float[b, total] mask, float[n] x",
            COUNTING + "rows = Shape<end=1>(mask) width = Shape<start=1>(mask) b = Squeeze(rows) "
            "each = Range(zero, b, one) column = Unsqueeze(each, last) starts = Mul(column, width) "
            "i = Add(r, starts) flat = Reshape(mask, last) y = Gather(flat, i)",
            zero=0,
            one=1,
            last=[-1],
        ),
        ["total >= n"],
    ),
    (graph("float[n] x", "y = Gather(x, i)", i=[1, -4]), ["n >= 4"]),
    (graph("float[n, 3] x", "y = Reshape(x, t)", t=[-1, 4]), ["n % 4 == 0"]),
    (graph("float[1, 1, n, 2] x", "y = SpaceToDepth<blocksize=2>(x)"), ["n % 2 == 0"]),
    (graph("float[n] x", "y, i = TopK(x, k)", k=[5]), ["n >= 5"]),
    (graph("float[1, n, 1] x", "y = STFT(x, step, , size)", step=160, size=400), ["n >= 400"]),
]


@pytest.mark.parametrize(("text", "expected"), REQUIREMENTS)
def test_requirements(model_file, text, expected):
    filled = ["--dim", "b=1:", "--dim", "n=1:"] if "total" in text else []
    assert [
        entry["condition"] for entry in onnxray_json("analyze", model_file(text), *filled)["requirements"]
    ] == expected


REFUSED = [
    (graph("float[2, 3] x", "y = Reshape(x, t)", t=[-1, -1]), "more than one -1"),
    (graph("float[2, 3] x", "y = Reshape(x, t)", t=[4, 2]), "6 and 8"),
    (graph("float[6] x", "y = Reshape(x, t)", t=[6, 0]), "an axis of the input to copy"),
    (graph("float[0, 3] x", "y = Reshape(x, t)", t=[0, -1]), "must not be 0"),
    (graph("float[2, 3] x, float[2, 4] w", "y = Concat<axis=0>(x, w)"), "3 and 4"),
    (graph("float[2, 3] x", "y = Transpose<perm=[1, 1]>(x)"), "Transpose"),
    (graph("float[3] x", "y = Gather(x, i)", i=[3]), "index 3 is out of range"),
    (graph("float[3] x", "y, z = Split(x, s)", s=[1, 1]), "2 and 3"),
    (graph("float[3] x", "y = Pad(x, p)", p=[1]), "1 pads for 1 axes"),
    (graph("float[3] x", 'y = Pad<mode="mirror">(x, p)', p=[1, 1]), '"mirror"'),
    (graph("float[1, 4, 1, 1] x", "y = DepthToSpace<blocksize=0>(x)"), "blocksize"),
    (graph("float[2, 3] x", "y = Reshape<allowzero=2>(x, t)", t=[0, 3]), "allowzero is 2"),
    (graph("float[2, 3] x", "y = ArgMax<keepdims=2>(x)"), "keepdims is 2"),
    (graph("float[2, 3] x", "y = ReduceMax<keepdims=-1>(x)"), "keepdims is -1"),
    (graph("float[2, 3] x", "y = ReduceSum<noop_with_empty_axes=2>(x)"), "noop_with_empty_axes is 2"),
    (graph("float[1, 1, 5] x", "y = MaxPool<kernel_shape=[2], ceil_mode=2>(x)"), "ceil_mode is 2"),
    (graph("float[3] x", "y, i = TopK<largest=2>(x, k)", k=[1]), "largest is 2"),
    (graph("float[3] x", "y, i = TopK<sorted=2>(x, k)", k=[1]), "sorted is 2"),
    (graph("float[3] x", "y = CumSum<exclusive=2>(x, a)", a=[0]), "exclusive is 2"),
    (graph("float[3] x", "y = CumSum<reverse=-1>(x, a)", a=[0]), "reverse is -1"),
    (graph("float[1, 1, 5] x", "y = MaxPool<kernel_shape=[2], storage_order=2>(x)"), "storage_order is 2"),
    (graph("float[1, 2, 4] b, float[1, 1, 2] s", "y = NonMaxSuppression<center_point_box=2>(b, s)"), "box is 2"),
    (graph("float[3] x", "y = Mod(x, x)"), "floats need fmod"),
    (graph("float[3] x", "y = Unique<sorted=2>(x)"), "sorted is 2"),
    (graph("float[3] x", "y = Cast<to=17, saturate=2>(x)"), "saturate is 2"),
    (sliced(0, 1, 0), "step must not be 0"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED)
def test_refusal(model_file, text, cause):
    assert cause in refusal("analyze", model_file(text))


def test_backward_slice_to_the_largest_integer_warns(model_file):
    assert "ONNX Runtime" in onnxray("analyze", model_file(sliced(3, FAR, -1))).stderr


def test_non_zero_of_a_constant_scalar_warns_and_claims_no_rows(model_file):
    path = model_file("g () => (y) <float x = {1}> { y = NonZero(x) }")
    assert "ONNX Runtime" in onnxray("analyze", path, "-o", path).stderr
    assert isinstance(shapes(onnx.load(path))["y"][0], str)
