"""What `depends` claims, and what it must not."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from command import ROOT, onnxray, onnxray_json, refusal
from dependence import check_claims
from random_graphs import peer
from text_model import parse_model


@pytest.fixture
def claims(model_file):
    """claims(model, *words) gives {(input, its axis, the output's axis): (first, last)} for the output y."""

    def find(model, *words):
        found = onnxray_json("depends", model_file(model), *words)["dependence"]
        return {(c["input"], c["input_axis"], c["axis"]): (c["first"], c["last"]) for c in found if c["output"] == "y"}

    return find


OWN = ("i", "i")
ENCODER = """g (float[batch, 1, frames] x) => (y) <float[1, 1, 3] w = {1, 2, 3}> {
  a = Conv <pads = [1, 1], strides = [2]> (x, w)
  b = Conv <pads = [2, 2], dilations = [2]> (a, w)
  y = Conv <pads = [1, 1], strides = [2]> (b, w)
}"""
DECODER = """g (float[batch, 1, frames] x) => (y) <float[1, 1, 3] w = {1, 2, 3}, float[1, 1, 4] up = {1, 2, 3, 4}> {
  a = Conv <pads = [1, 1]> (x, w)
  b = ConvTranspose <pads = [1, 1], strides = [2]> (a, up)
  c = Conv <pads = [3, 3], dilations = [3]> (b, w)
  y = Add(b, c)
}"""


def test_the_receptive_field_of_convolutions(model_file, claims):
    # 1 + 2*1 + 4*2 + 2*2 taps wide, by the usual sum over the layers.
    assert claims(ENCODER) == {("x", 0, 0): OWN, ("x", 2, 2): ("4*i - 7", "4*i + 7")}
    assert onnxray("depends", model_file(ENCODER)).stdout.splitlines() == [
        "batch: rows are independent [x -> y]",
        "frames: a receptive field of 15 and a stride of 4; chunks need an overlap of 8 before and 4 after [x -> y]",
    ]


@pytest.mark.parametrize("text", [ENCODER, DECODER])
def test_chunks_with_the_overlap_give_one_pass_and_with_less_do_not(model_file, text):
    field = onnxray_json("depends", model_file(text))["dependence"][1]["field"]
    run, x = peer(parse_model(text)), np.random.default_rng(0).normal(size=(1, 1, 48)).astype(np.float32)
    outputs_of = lambda frames: frames // field["input_step"] * field["output_step"]  # noqa: E731

    def in_chunks(before, after):
        parts = []
        for start in range(0, 48, 12):
            first = max(start - before, 0)
            y = run({"x": x[..., first : start + 12 + after]})["y"]
            parts.append(y[..., outputs_of(start - first) :][..., : outputs_of(12)])
        return np.allclose(np.concatenate(parts, -1), run({"x": x})["y"], atol=1e-4)

    assert in_chunks(field["before"], field["after"])
    assert not in_chunks(field["before"] - field["input_step"], field["after"])
    assert not in_chunks(field["before"], field["after"] - field["input_step"])


def test_the_node_at_which_rows_mix_is_named(model_file):
    path = model_file("""g (float[batch, 4] x) => (y) {
        a = Relu(x) [quantize] q, scale, zero = DynamicQuantizeLinear(a) y = DequantizeLinear(q, scale, zero) }""")
    place = 'node 1 "quantize" (DynamicQuantizeLinear)'
    assert onnxray("depends", path).stdout == f"batch: rows may mix, first at {place} [x -> y]\n"
    found = onnxray_json("depends", path)
    assert found["dependence"] == []
    assert found["mixing"] == [
        {"output": "y", "input": "x", "input_axis": 0, "node": 1, "place": place, "whole_from": 1}
    ]


def test_a_pipeline_shows_the_findings(model_file, tmp_path):
    (tmp_path / "p.yaml").write_text("passes: [depends]")
    words = ["analyze", model_file(ENCODER), "--pipeline", tmp_path / "p.yaml"]
    found = onnxray_json(*words)
    assert [node.get("mixes") for node in found["nodes"]] == [["frames"], None, None]
    assert found["dependence"][1]["first"] == "4*i - 7"
    assert "a receptive field of 15" in onnxray(*words).stdout


def test_rows_survive_being_merged_with_another_axis(claims):
    text = """g (float[b, t, 4] x) => (y) <int64 axis = {AXIS}> { s = Shape(x) rows = Flatten <axis = 2> (x)
        sums = CumSum(rows, axis) y = Reshape <allowzero = 1> (sums, s) }"""
    assert claims(text.replace("AXIS", "1")) == {("x", 0, 0): OWN, ("x", 1, 1): OWN, ("x", 2, 2): ("0", "i")}
    assert claims(text.replace("AXIS", "0")) == {("x", 0, 0): ("0", "i"), ("x", 2, 2): OWN}


def test_a_size_that_may_be_1_is_broadcast(claims):
    text = "g (float[n] x, float[m] z) => (y) { y = Add(x, z) }"
    assert claims(text)["x", 0, 0] == ("min(i, n - 1)",) * 2
    assert claims(text, "--dim", "n=2:")["x", 0, 0] == OWN


def test_the_index_is_no_name_of_the_model(model_file):
    found = onnxray_json("depends", model_file("g (float[i, i_] x) => (y) { y = Relu(x) }"))
    assert found["index"] == found["dependence"][0]["first"] == "i__"


@pytest.mark.parametrize(
    "nodes",
    [
        "y = my.Unknown(x)",
        "places = ArgMax <axis = 1, keepdims = 0> (x) y = Gather(x, places)",
        "found = NonZero(x) count = Size(found) number = Cast <to = 1> (count) y = Add(x, number)",
        """sum = ReduceSum <keepdims = 0> (x) c = Cast <to = 9> (sum) y = If <
           then_branch = t () => (a) { a = Relu(x) }, else_branch = e () => (b) { b = Neg(x) }> (c)""",
        """n = Constant <value_int = 2> () y = Loop <body = b (int64 step, bool c, float[n, n] v) => (d, w) {
           d = Identity(c) w = Transpose(v) }> (n, , x)""",
    ],
)
def test_nothing_is_claimed_where_data_or_an_unknown_node_decides(claims, nodes):
    assert ("x", 0, 0) not in claims(f"g (float[n, n] x) => (y) {{ {nodes} }}")


def test_branches_add_up_and_calls_are_entered(claims):
    found = claims("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[b, t] x, bool c) => (y) { y = If <then_branch = t () => (p) { p = local.Sums(x) },
                                                   else_branch = e () => (q) { q = Relu(x) }> (c) }
        <domain: "local", opset_import: ["" : 21]>
        Sums (v) => (sums) { axis = Constant <value_int = 1> () sums = CumSum(v, axis) }""")
    assert found == {("x", 0, 0): OWN, ("x", 1, 1): ("0", "i")}


def test_each_call_has_its_own_arguments(claims):
    found = claims("""<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
        g (float[n, n] x, float[n, n] z) => (y) { a = local.Turn(x) b = local.Turn(z) c = local.Turn(b) y = Add(a, c) }
        <domain: "local", opset_import: ["" : 21]>
        Turn (v) => (w) { w = Transpose(v) }""")
    assert found == {("x", 0, 1): OWN, ("x", 1, 0): OWN, ("z", 0, 0): OWN, ("z", 1, 1): OWN}


def test_an_input_whose_shape_alone_is_read_is_independent(model_file):
    path = model_file("g (float[n] x, float[m] z) => (y) { s = Shape(z) y = Tile(x, s) }")
    assert onnxray_json("depends", path)["independent"] == {"y": ["z"]}


ATTENTION = """g (float[b, t, 2] x, float[b, 1, t] marks) => (y)
  <int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64[1] last = {1},
   float nothing = {0}, float hidden = {HIDDEN}> {
  s = Shape(x) count = Gather(s, one) key = Range(zero, count, one) query = Unsqueeze(key, last)
  keys = Transpose <perm = [0, 2, 1]> (x) scores = MatMul(x, keys)
  MASKING
  weights = Softmax(masked) y = MatMul(weights, x)
}"""
ADDED = "bias = Where(seen, nothing, hidden) masked = Add(scores, bias)"
EARLIER = "seen = LessOrEqual(key, query)"
PADDED = f"a = LessOrEqual(key, query) m = Cast <to = 9> (marks) seen = And(a, m) {ADDED}"
STORED = """ends = Unsqueeze(count, first) both = Concat <axis = 0> (ends, ends) seen = Slice(lower, origin, both)"""
TRIANGLE = "side = Unsqueeze(count, first) both = Concat <axis = 0> (side, side) all = Expand(hidden, both)"
WINDOW = "a = LessOrEqual(key, query) start = Sub(query, two) near = GreaterOrEqual(key, start) seen = And(a, near)"
CAUSAL = ("0", "i")


def attention(masking, hidden="-3.4e38"):
    model = parse_model(ATTENTION.replace("MASKING", masking).replace("HIDDEN", hidden))
    constants = {"lower": np.tri(8, dtype=bool), "first": np.array([0]), "origin": np.array([0, 0])}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    return model


@pytest.mark.parametrize(
    ("model", "words", "expected"),
    [
        (attention(f"{EARLIER} {ADDED}"), [], CAUSAL),
        (attention(f"{EARLIER} masked = Where(seen, scores, hidden)", "-inf"), [], CAUSAL),
        (attention(f"{STORED} {ADDED}"), [], CAUSAL),
        (attention(f"{TRIANGLE} bias = Trilu(all, one) masked = Add(scores, bias)"), [], CAUSAL),
        (attention(f"{WINDOW} {ADDED}"), [], ("i - 2", "i")),
        (attention(f"seen = GreaterOrEqual(key, query) {ADDED}"), [], ("i", "t - 1")),
        # Where all keys of a row are hidden alike, the later ones count.
        (attention(f"seen = Less(key, query) {ADDED}"), [], None),
        (attention(PADDED), [], None),
        (attention(PADDED), ["--range", "marks=1:1"], CAUSAL),
        (attention(f"{EARLIER} plain = Where(seen, scores, hidden) masked = Add(plain, marks)"), [], None),
        # A large score outweighs such a mask.
        (attention(f"{EARLIER} {ADDED}", "-10000.0"), [], None),
        (attention(f"{EARLIER} {ADDED}", "-10000.0"), ["--largest-score", "1000"], CAUSAL),
    ],
)
def test_masked_attention(model_file, claims, model, words, expected):
    assert claims(model, *words).get(("x", 1, 1)) == expected
    x = np.random.default_rng(0).normal(size=(2, 6, 2)).astype(np.float32)
    run = lambda feeds: peer(model)(feeds | {"marks": np.ones((2, 1, 6), np.float32)})  # noqa: E731
    assert check_claims(onnxray_json("depends", model_file(model), *words), run, {"x": x}, {"b": 2, "t": 6}) > 0


@pytest.mark.parametrize("mask", ["seen", "bias"])
@pytest.mark.parametrize(("comparison", "expected"), [("LessOrEqual", CAUSAL), ("Less", None)])
def test_fused_attention_with_a_mask(model_file, claims, mask, comparison, expected):
    text = f"""g (float[b, t, 2] x) => (y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{1}}, float nil = {{0}}, float hidden = {{-3.4e38}}> {{
        s = Shape(x) count = Gather(s, one) key = Range(zero, count, one) query = Unsqueeze(key, last)
        seen = {comparison}(key, query) bias = Where(seen, nil, hidden)
        y = Attention <q_num_heads = 1, kv_num_heads = 1> (x, x, x, {mask}) }}"""
    model, x = parse_model(text, 23), np.random.default_rng(0).normal(size=(2, 6, 2)).astype(np.float32)
    assert claims(model).get(("x", 1, 1)) == expected
    assert check_claims(onnxray_json("depends", model_file(model)), peer(model), {"x": x}, {"b": 2, "t": 6}) > 0


def test_a_mask_that_a_caller_may_replace_proves_nothing(claims):
    model = attention(f"{STORED} {ADDED}")
    model.graph.input.append(onnx.helper.make_tensor_value_info("lower", onnx.TensorProto.BOOL, [8, 8]))
    assert ("x", 1, 1) not in claims(model)


def test_the_text_says_what_a_mask_needs_and_rests_on(model_file):
    path = model_file(attention(PADDED))
    assert "state the range of a padding mask" in onnxray("depends", path).stdout
    text = onnxray("depends", path, "--range", "marks=1").stdout
    assert "t: causal: position i depends only on 0 to i [x -> y]" in text
    assert "assumes that the numbers of marks are from 1 to 1" in text and "at most 1e+30" in text
    assert 'did you mean "marks"' in refusal("depends", path, "--range", "mark=1")


SMOOTH = """domain: my
name: Smooth
attributes: {reach: int}
inputs: {x: "float[..., t]"}
outputs: {y: "float[..., t]"}
body: |
  f (x) => (y) { axis = Constant <value_int = -1> () y = CumSum(x, axis) }
depends: RULE
"""


@pytest.fixture
def smooth(model_file, tmp_path):
    """smooth(rule) gives a model whose operator is a running sum with that rule, and the words that load it."""

    def write(rule):
        (tmp_path / "smooth.yaml").write_text(SMOOTH.replace("RULE", rule))
        (tmp_path / "p.yaml").write_text("operators: [smooth.yaml]")
        model = "g (float[b, t] x) => (y) { y = my.Smooth <reach = 2> (x) }"
        return model, "--pipeline", tmp_path / "p.yaml"

    return write


@pytest.mark.parametrize(
    ("rule", "expected", "is_true"),
    [
        ("\n  y[..., t]: x[..., 0 .. t]", CAUSAL, True),
        ("\n  y[b, t]: x[b, _]", None, True),
        ("\n  y[b, t]: x[b, t - reach .. t], x[b, t + 1]", ("i - 2", "i + 1"), False),
        ("\n  y[b, t]: x[b, shape(x)[-1] - 1 - t]", ("t - i - 1",) * 2, False),
        ("elementwise", OWN, False),
    ],
)
def test_operator_files_give_rules_and_verify_checks_them(model_file, claims, smooth, rule, expected, is_true):
    model, *words = smooth(rule)
    found = claims(model, *words)
    assert (found["x", 0, 0], found.get(("x", 1, 1))) == (OWN, expected)
    done = onnxray("verify", model_file(model), *words, status=0 if is_true else 1)
    assert ("was said to depend only on" in done.stderr) != is_true
    assert " 0 dependences" not in done.stdout


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("y[b, t]: z[b, t]", 'no input "z"'),
        ("y[b, t]: x[b, t - far]", '"far" is none of'),
        ("y[b, t]: x[b, t + b]", "only one of the output's"),
        ("y[t, t]: x[t, t]", "a name of its own"),
        ("y: x", "with its positions"),
        ("y[b, t]: x[b, 0 .. 1 .. t]", "expected a position"),
    ],
)
def test_a_mistake_in_a_rule_has_its_line(model_file, smooth, rule, cause):
    model, *words = smooth("\n  " + rule)
    message = refusal("depends", model_file(model), *words)
    assert "smooth.yaml:9" in message and cause in message


def test_the_example_operator(claims, tmp_path):
    (tmp_path / "p.yaml").write_text(f"operators: [{ROOT / 'examples/causal_pool/operator.yaml'}]")
    text = "g (float[b, 2, t] x, float[2] s) => (y) { y = com.example.CausalPool <reach = 3> (x, s) }"
    found = claims(text, "--pipeline", tmp_path / "p.yaml")
    assert found == {("x", 0, 0): OWN, ("x", 1, 1): OWN, ("x", 2, 2): ("i - 3", "i"), ("s", 0, 1): OWN}


def test_a_resize_of_a_huge_axis_claims_no_window(claims):
    model = f'g (uint8[{2**63 - 3}] x) => (y) <int64[1] s = {{1}}> {{ y = Resize <mode = "linear"> (x, , , s) }}'
    assert ("x", 0, 0) not in claims(model)
