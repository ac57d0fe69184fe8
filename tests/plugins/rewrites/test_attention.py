"""Attention and RotaryEmbedding, held against the spelled-out forms in ONNX Runtime."""

import itertools
import json

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from preparing import ops, prepare, with_weights

from command import onnxray
from plain_runtime import open_session
from text_model import parse_model

LOWEST = float(np.finfo(np.float32).min)


def fused(folder, model, *words):
    """Also returns the reasons for the blocks that are left."""
    model = parse_model(model, 23) if isinstance(model, str) else model
    onnx.save(model, folder / "in.onnx")
    done = onnxray("prepare", folder / "in.onnx", "-o", folder / "out.onnx", "--opset", "23", "--json", *words)
    result = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    misses = [miss for line in json.loads(done.stdout)["rewrites"] for miss in line.get("misses", [])]
    return model, result, [miss["message"] for miss in misses]


def count_agreeing(model, result, feeds):
    """Compares on each feed that the original accepts."""
    before, after, count = open_session(model), open_session(result), 0
    for feed in feeds:
        try:
            wanted = before.run(None, feed)
        except Exception:
            continue
        for got, each in zip(after.run(None, feed), wanted, strict=True):
            shapes = {name: array.shape for name, array in feed.items()}
            np.testing.assert_allclose(got, each, rtol=1e-4, atol=1e-5, strict=True, err_msg=str(shapes))
        count += 1
    return count


def arrays(**shapes):
    random = np.random.default_rng(0)
    return {name: np.float32(random.standard_normal(shape)) for name, shape in shapes.items()}


def block(inputs, masking="logits = Add(scaled, mask)", weighing="y = MatMul(weights, v)", scale=0.3):
    return f"""g ({inputs}) => (float[?, ?, ?, ?] y) {{
      turned = Transpose<perm=[0, 1, 3, 2]>(k)
      scores = MatMul(q, turned)
      scale = Constant<value_float={scale}>()
      scaled = Mul(scores, scale)
      {masking}
      weights = Softmax<axis=-1>(logits)
      {weighing}
    }}"""


FIXED = "float[2, 2, 3, 4] q, float[2, 2, 5, 4] k, float[2, 2, 5, 6] v"
FIXED_ARRAYS = arrays(q=(2, 2, 3, 4), k=(2, 2, 5, 4), v=(2, 2, 5, 6))
CLEANING = """nan = IsNaN(weights) zero = Constant<value_float=0.0>() clean = Where(nan, zero, weights)
              y = MatMul(clean, v)"""


def test_a_block_of_fixed_sizes_becomes_one_node(tmp_path):
    model, result, _ = fused(tmp_path, with_weights(block(FIXED), 23, mask=(1, 2, 3, 5)))
    assert ops(result) == "Attention"
    assert count_agreeing(model, result, [FIXED_ARRAYS]) == 1


def test_no_block_is_fused_unasked(tmp_path):
    assert "Attention" not in ops(prepare(tmp_path, with_weights(block(FIXED), 23, mask=(3, 5))))


@pytest.mark.parametrize("axis", ["batch", "heads", "length"])
def test_empty_and_broadcast_axes_give_what_they_gave(tmp_path, axis):
    inputs = "float[b, h, s, 4] q, float[b, h, t, 4] k, float[b, h, t, 6] v, float[b, h, s, t] mask"
    model, result, _ = fused(tmp_path, block(inputs))
    assert "Softmax" not in ops(result)

    def feed(q, k, v, mask, rows=3):
        if axis == "length":
            return arrays(q=(2, 2, q, 4), k=(2, 2, k, 4), v=(2, 2, v, 6), mask=(2, 2, rows, mask))
        lead = (lambda size: (size, 2)) if axis == "batch" else (lambda size: (2, size))
        return arrays(q=(*lead(q), 3, 4), k=(*lead(k), 5, 4), v=(*lead(v), 5, 6), mask=(*lead(mask), 3, 5))

    sizes = itertools.product([0, 1, 3], repeat=5 if axis == "length" else 4)
    assert count_agreeing(model, result, itertools.starmap(feed, sizes)) >= 20


@pytest.mark.parametrize("weighing", ["y = MatMul(weights, v)", CLEANING], ids=["plain", "cleaned"])
@pytest.mark.parametrize("is_constant", [False, True])
def test_rows_that_are_hidden_throughout_give_what_they_gave(tmp_path, weighing, is_constant):
    rows = [[LOWEST] * 5, [-np.inf] * 5, [LOWEST, -np.inf] * 2 + [LOWEST], [0, LOWEST, -np.inf, 1, 0], [-1e9] * 5]
    mask = np.float32([*rows, [0] * 5]).reshape(2, 1, 3, 5)
    model = parse_model(block(FIXED + ("" if is_constant else ", float[2, 1, 3, 5] mask"), weighing=weighing), 23)
    if is_constant:
        model.graph.initializer.append(onnx.numpy_helper.from_array(mask, "mask"))
    model, result, _ = fused(tmp_path, model)
    assert "Softmax" not in ops(result)
    assert count_agreeing(model, result, [FIXED_ARRAYS | ({} if is_constant else {"mask": mask})]) == 1


def test_a_bias_and_a_selection_become_one_mask_if_scores_are_stated_to_be_finite(tmp_path):
    masking = f"""biased = Add(bias, scaled) fill = Constant<value_float={LOWEST}>()
                  logits = Where(hidden, fill, biased)"""
    text = block(FIXED + ", float[5] bias, bool[2, 1, 1, 5] hidden", masking)
    _, result, (miss,) = fused(tmp_path, text)
    assert "Attention" not in ops(result)
    assert "finite_scores" in miss

    (pipeline := tmp_path / "finite.yaml").write_text("passes: [fuse_attention: {finite_scores: true}]")
    model, result, _ = fused(tmp_path, text, "--pipeline", pipeline)
    assert "Softmax" not in ops(result)
    hidden = np.array([[1] * 5, [0, 1, 0, 0, 1]], bool).reshape(2, 1, 1, 5)
    assert count_agreeing(model, result, [FIXED_ARRAYS | arrays(bias=5) | {"hidden": hidden}]) == 1


DECODER = """g (float[b, 4, s, 4] q, float[b, 2, s, 4] k, float[b, 2, s, 4] v, float[b, 2, p, 4] past_k,
                float[b, 2, p, 4] past_v) => (float[?, ?, ?, ?] y, float[?, ?, ?, ?] all_k, float[?, ?, ?, ?] all_v)
  <int64[1] two = {2}, int64[5] twice = {1, 1, 2, 1, 1}, int64[4] merged = {0, 4, -1, 4}> {
  all_k = Concat<axis=2>(past_k, k)
  all_v = Concat<axis=-2>(past_v, v)
  k1 = Unsqueeze(all_k, two)  k2 = Expand(k1, twice)  k3 = Reshape(k2, merged)
  v1 = Unsqueeze(all_v, two)  v2 = Expand(v1, twice)  v3 = Reshape(v2, merged)
  turned = Transpose<perm=[0, 1, 3, 2]>(k3)
  scores = MatMul(q, turned)
  weights = Softmax<axis=3>(scores)
  y = MatMul(weights, v3)
}"""


def decoder_feed(b, s, p):
    return arrays(q=(b, 4, s, 4), k=(b, 2, s, 4), v=(b, 2, s, 4), past_k=(b, 2, p, 4), past_v=(b, 2, p, 4))


def test_the_cache_and_grouped_heads_go_into_the_node(tmp_path):
    model, result, _ = fused(tmp_path, DECODER, "--dim", "b=2", "--dim", "s=3")
    (node,) = result.graph.node
    assert (node.input, node.output) == (["q", "k", "v", "", "past_k", "past_v"], ["y", "all_k", "all_v"])
    assert count_agreeing(model, result, [decoder_feed(2, 3, 0), decoder_feed(2, 3, 5)]) == 2


def test_a_cache_that_others_read_goes_into_the_node(tmp_path):
    text = DECODER.replace(
        "weights = Softmax<axis=3>(scores)",
        """sizes = Shape<start=-2, end=-1>(all_k)  real = Cast<to=1>(sizes)  bias = Div(scores_bias, real)
           logits = Add(scores, bias)  weights = Softmax<axis=3>(logits)""",
    )
    text = text.replace("g (", "g (float[1, 1, 3, t] scores_bias, ").replace(
        "y = MatMul(weights, v3)", "z = MatMul(weights, v3)  top = ReduceMax(all_v)  y = Add(z, top)"
    )
    model, result, _ = fused(tmp_path, text, "--dim", "b=2", "--dim", "s=3")
    (node,) = [node for node in result.graph.node if node.op_type == "Attention"]
    assert node.output[1:] == ["all_k", "all_v"]
    feeds = (decoder_feed(2, 3, p) | arrays(scores_bias=(1, 1, 3, t)) for p in (0, 4) for t in (1, p + 3))
    assert count_agreeing(model, result, feeds) == 4


def spoiled(feed, count):
    """Copies of the feed, each with a few numbers that are not finite."""
    random = np.random.default_rng(1)
    for _ in range(count):
        copy = {name: array.copy() for name, array in feed.items()}
        for name in random.choice([name for name in feed if feed[name].size], random.integers(1, 4)):
            place = tuple(random.integers(copy[name].shape))
            copy[name][place[: random.integers(3, 5)]] = random.choice([np.nan, np.inf, -np.inf])
        yield copy


MASKED = FIXED + ", float[2, 1, 3, 5] mask"
MASKED_ARRAYS = FIXED_ARRAYS | arrays(mask=(2, 1, 3, 5))
CLEANED_DECODER = DECODER.replace("y = MatMul(weights, v3)", CLEANING.replace("v)", "v3)"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("text", "feed", "words"),
    [
        (block(MASKED), MASKED_ARRAYS, ()),
        (block(MASKED, weighing=CLEANING), MASKED_ARRAYS, ()),
        (CLEANED_DECODER, decoder_feed(2, 3, 2), ()),
        (CLEANED_DECODER, decoder_feed(2, 3, 2), ("--dim", "b=2", "--dim", "s=3")),
        (
            block("float[1, 1, 3, 4] q, float[1, 1, t, 4] k, float[1, 1, t, 6] v", "logits = Identity(scaled)"),
            arrays(q=(1, 1, 3, 4), k=(1, 1, 0, 4), v=(1, 1, 0, 6)),
            (),
        ),
    ],
    ids=["plain", "cleaned", "grouped", "cache", "no_keys"],
)
def test_numbers_that_are_not_finite_give_what_they_gave(tmp_path, text, feed, words):
    model, result, _ = fused(tmp_path, text, *words)
    assert "Softmax" not in ops(result)
    assert count_agreeing(model, result, spoiled(feed, 200)) == 200
    if feed["k"].size:  # the reference has no Softmax of nothing
        before, after = ReferenceEvaluator(model), ReferenceEvaluator(result)
        for each in spoiled(feed, 40):
            np.testing.assert_allclose(after.run(["y"], each), before.run(["y"], each), rtol=1e-4, atol=1e-5)


def test_a_cache_stays_outside_if_a_step_may_be_empty(tmp_path):
    model, result, _ = fused(tmp_path, DECODER)
    assert "Softmax" not in ops(result)
    assert "Reshape" not in ops(result)
    feeds = itertools.starmap(decoder_feed, itertools.product([0, 1, 2], repeat=3))
    assert count_agreeing(model, result, feeds) >= 16


def test_heads_are_grouped_though_their_repetition_may_broadcast(tmp_path):
    text = """g (float[b, 4, 3, 4] q, float[b, h, t, 4] k, float[b, t] like) => (float[?, ?, ?, ?] y)
      <int64[1] two = {2}, int64[1] four = {4}> {
      batch = Shape<end=1>(like)  keys = Shape<start=1>(like)
      twice = Concat<axis=0>(batch, two, two, keys, four)  merged = Concat<axis=0>(batch, four, keys, four)
      k1 = Unsqueeze(k, two)  k2 = Expand(k1, twice)  k3 = Reshape<allowzero=1>(k2, merged)
      turned = Transpose<perm=[0, 1, 3, 2]>(k3)
      scores = MatMul(q, turned)
      weights = Softmax<axis=3>(scores)
      y = MatMul(weights, k3)
    }"""
    model, result, _ = fused(tmp_path, text)
    (node,) = [node for node in result.graph.node if node.op_type == "Attention"]
    (keys,) = [value for value in result.graph.value_info if value.name == node.input[1]]
    assert keys.type.tensor_type.shape.dim[1].dim_value == 2
    feeds = (
        arrays(q=(2, 4, 3, 4), k=(b, h, t, 4), like=(c, u)) for b, h, t, c, u in itertools.product([0, 1, 2], repeat=5)
    )
    assert count_agreeing(model, result, feeds) >= 20


SOFT_FILL = "fill = Constant<value_float=-10000.0>() logits = Where(keep, scaled, fill)"


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (block(FIXED, "logits = Identity(scaled)", "z = MatMul(weights, v) y = Floor(z)"), "reaches a discontinuity"),
        (block(FIXED, "logits = Identity(scaled)", scale=-0.5), "no positive float"),
        (block(FIXED, "logits = Tanh(scaled)"), "is not a scaled and masked product"),
        (block(FIXED + ", bool[3, 5] keep", SOFT_FILL), "is not a scaled and masked product"),
        (
            block(FIXED, "logits = Identity(scaled)", "z = MatMul(weights, v) m = ReduceMax(weights) y = Add(z, m)"),
            "is also read by",
        ),
    ],
    ids=["step", "negative", "capped", "soft_fill", "read"],
)
def test_a_block_that_is_left_says_why(tmp_path, model, reason):
    _, result, (miss,) = fused(tmp_path, model)
    assert "Attention" not in ops(result)
    assert reason in miss
    assert reason in onnxray("prepare", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--opset", "23").stdout


def rotation(halves="angles, angles", parts="negative, first"):
    return f"""g (float[b, h, s, 8] x, float[b, 1, s, 4] angles, float[b, 1, s, 4] others) => (float[?, ?, ?, 8] y)
      <int64[1] zero = {{0}}, int64[1] four = {{4}}, int64[1] end = {{99}}, int64[1] last = {{-1}}> {{
      both = Concat<axis=-1>({halves})
      cos = Cos(both)
      sin = Sin(both)
      first = Slice(x, zero, four, last)
      second = Slice(x, four, end, last)
      negative = Neg(second)
      wrong = Neg(first)
      turned = Concat<axis=-1>({parts})
      a = Mul(x, cos)
      b = Mul(turned, sin)
      y = Add(a, b)
    }}"""


@pytest.mark.parametrize("words", [(), ("--skip", "merge_slices")], ids=["split", "sliced"])
def test_a_rotation_becomes_one_node_for_any_sizes(tmp_path, words):
    model, result, _ = fused(tmp_path, rotation(), *words)
    assert "RotaryEmbedding" in ops(result)
    feeds = (
        arrays(x=(b, h, s, 8), angles=(c, 1, t, 4), others=(c, 1, t, 4))
        for b, h, s, c, t in itertools.product([0, 1, 2], repeat=5)
    )
    assert count_agreeing(model, result, feeds) >= 100


@pytest.mark.parametrize("model", [rotation(halves="angles, others"), rotation(parts="wrong, second")])
def test_what_only_looks_like_a_rotation_stays(tmp_path, model):
    assert "RotaryEmbedding" not in ops(fused(tmp_path, model)[1])
