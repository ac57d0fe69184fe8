"""The generation loops, on tiny decoders that ONNX Runtime runs."""

import numpy as np
import onnx
import onnxruntime
import pytest
from microsoft_trials import int32, real
from onnx import numpy_helper

from command import onnxray, onnxray_json, refusal
from text_model import evaluate, graphs, parse_model, shapes
from trials import run_words, runtime

# It declares one token, though the first step gets the whole prompt. The logits depend on that number.
GPT = """gpt (int32[b, TOKENS] input_ids, int32[b, s] position_ids, int32[b, t] attention_mask,
              float[2, b, 2, p, 4] past_0) => (float[b, s, 11] logits, float[2, b, 2, t, 4] present_0) {
    words = Gather(table, input_ids)  places = Gather(table, position_ids)  x = Add(words, places)
    y, cache = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, qkv, shift, attention_mask, past_0)
    count = Shape<start = 1>(position_ids)  factor = Cast<to = 1>(count)  scaled = Mul(y, factor)
    scores = MatMul(scaled, head)  logits = Identity(scores)  present_0 = Identity(cache) }"""

STEP = """words = Gather(table, {ids})  fresh = Reshape(words, heads)  key = Transpose<perm = [0, 2, 1, 3]>(fresh)
    context = ReduceMean<keepdims = 1>({hidden}, one)  x = Add(words, context)  logits = MatMul(x, head)"""
PRESENTS = "float[b, 2, t, 4] present_key_self_0, float[b, 2, t, 4] present_value_self_0"
ENCODER = f"""encoder (INPUTS, int32[b, s] decoder_input_ids) => (float[b, s, 11] logits,
        float[b, e, 8] encoder_hidden_states, {PRESENTS},
        float[b, 2, e, 4] present_key_cross_0, float[b, 2, e, 4] present_value_cross_0) {{
    encoder_hidden_states = ENCODING  {STEP.format(ids="decoder_input_ids", hidden="encoder_hidden_states")}
    present_key_self_0 = Identity(key)  present_value_self_0 = Identity(key)
    split = Reshape(encoder_hidden_states, heads)  present_key_cross_0 = Transpose<perm = [0, 2, 1, 3]>(split)
    present_value_cross_0 = Transpose<perm = [0, 2, 1, 3]>(split) }}"""
DECODER = f"""decoder (int32[b, 1] input_ids, MASK float[b, e, 8] encoder_hidden_states,
        float[b, 2, p, 4] past_key_self_0, float[b, 2, p, 4] past_value_self_0,
        float[b, 2, e, 4] past_key_cross_0, float[b, 2, e, 4] past_value_cross_0)
        => (float[b, 1, 11] logits, {PRESENTS}) {{
    turned = Transpose<perm = [0, 2, 1, 3]>(past_key_cross_0)  merged = Reshape(turned, flat)
    {STEP.format(ids="input_ids", hidden="merged")}
    present_key_self_0 = Concat<axis = 2>(past_key_self_0, key)
    present_value_self_0 = Concat<axis = 2>(past_value_self_0, key) }}"""


def pair(inputs, encoding, mask=""):
    encoder = ENCODER.replace("INPUTS", inputs).replace("ENCODING", encoding)
    return f"encoder = {encoder}, decoder = {DECODER.replace('MASK', mask)}, decoder_start_token_id = 1"


MASK = "int32[b, e] encoder_attention_mask"
T5 = pair(f"int32[b, e] encoder_input_ids, {MASK}", "Gather(table, encoder_input_ids)", MASK + ",") + ", model_type = 1"
WHISPER = pair("float[b, e, 8] encoder_input_ids", "Tanh(encoder_input_ids)") + ", model_type = 2"
FREE, ONE = (f"decoder = {GPT.replace('TOKENS', tokens)}" for tokens in "s1")
BEAMS = "length, least, beams, kept, penalty, penalty"
PROMPT = int32([3, 5, 2], [7, 1, 4])

# The operator, its attributes, its inputs after the first, the first, and the number of outputs.
LOOPS = {
    "greedy": ("GreedySearch", FREE, "length, least", PROMPT, 1),
    "a wrong declaration": ("GreedySearch", ONE, "length, least", PROMPT, 1),
    "a first decoder": ("GreedySearch", f"init_{FREE}, {ONE}", "length, least", PROMPT, 1),
    "sampling": ("Sampling", f"{FREE}, top_p = 0.9", 'length, least, "", "", "", "", "", seed', PROMPT, 1),
    "beams": ("BeamSearch", FREE, BEAMS, PROMPT, 3),
    "an encoder": ("BeamSearch", T5, BEAMS, PROMPT, 3),
    "sound": ("BeamSearch", WHISPER, BEAMS, real(2, 5, 8), 3),
    "whisper": ("WhisperBeamSearch", WHISPER, f'{BEAMS}, "", "", "", forced', real(2, 5, 8), 3),
}
# A loop that ends early leaves the rest of its outputs unwritten, so `least` keeps it going.
NUMBERS = {"length": 9, "least": 8, "beams": 3, "kept": 2, "seed": 5}


def generator(case, fixed):
    """The model and its inputs. If `fixed`, the lengths and beams are constants, and subgraphs share their weights."""
    op_type, attributes, rest, first, count = LOOPS[case]
    kind = "int32[batch, prompt]" if first.ndim == 2 else "float[batch, frames, 8]"
    outputs = ", ".join(["sequences", "totals", "steps"][:count])
    model = parse_model(f"""g ({kind} first) => ({outputs}) {{
        {outputs} = com.microsoft.{op_type}<{attributes}, eos_token_id = 10, pad_token_id = 0>(first, {rest}) }}""")
    inner = {"table": real(11, 8), "qkv": real(8, 24), "shift": real(24), "head": real(8, 11)}
    inner |= {"heads": np.array([0, 0, 2, 4]), "flat": np.array([0, 0, 8]), "one": np.array([1])}
    reads = [(graph, {name for each in graph.node for name in each.input}) for graph in list(graphs(model.graph))[1:]]
    for name, array in inner.items():
        readers = [graph for graph, names in reads if name in names]
        for graph in [model.graph] if fixed and len(readers) == len(reads) else readers:
            graph.initializer.append(numpy_helper.from_array(array, name))
    feeds = {"first": first}
    outer = {name: int32(number) for name, number in NUMBERS.items()}
    outer |= {"penalty": np.ones(1, np.float32), "forced": int32([1, 2], [1, 3])}
    for name in sorted(set(outer) & set(model.graph.node[0].input)):
        tensor = numpy_helper.from_array(outer[name], name)
        if fixed:
            model.graph.initializer.append(tensor)
        else:
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, tensor.data_type, tensor.dims))
            feeds[name] = outer[name]
    return model, feeds


def optimized(model, feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("case", LOOPS)
def test_a_written_model_generates_the_same(tmp_path, model_file, case, fixed):
    model, feeds = generator(case, fixed)
    sizes = {"batch": 2, "prompt": 3}
    for verb, *words in [
        ["analyze"],
        ["prepare"],
        ["prepare", "--shape", f"first={','.join(map(str, feeds['first'].shape))}"],
    ]:
        onnxray(verb, model_file(model), "-o", tmp_path / "written.onnx", *words)
        written = onnx.load(tmp_path / "written.onnx")
        for peer in runtime, optimized:
            for value, got, want in zip(written.graph.output, peer(written, feeds), peer(model, feeds), strict=True):
                claims = shapes(written)[value.name]
                assert got.shape == want.shape and len(claims) == want.ndim
                np.testing.assert_array_equal(got, want)
                for claim, size in zip(claims, want.shape, strict=True):
                    if fixed or isinstance(claim, int):
                        assert evaluate(claim, sizes) == size


@pytest.mark.parametrize("case", ["a first decoder", "an encoder", "whisper"])
def test_a_shared_weight_may_be_folded_in_one_subgraph(tmp_path, model_file, case):
    model, feeds = generator(case, fixed=True)
    decoder = next(each.g for each in model.graph.node[0].attribute if each.name == "decoder")
    next(each for each in decoder.node if "head" in each.input).input[1] = "negated"
    decoder.node.insert(0, onnx.helper.make_node("Neg", ["head"], ["negated"]))
    onnxray("prepare", model_file(model), "-o", tmp_path / "written.onnx")
    written = onnx.load(tmp_path / "written.onnx")
    assert all(each.op_type != "Neg" for graph in graphs(written.graph) for each in graph.node)
    np.testing.assert_array_equal(runtime(written, feeds)[0], runtime(model, feeds)[0])


def test_a_decoder_gets_shapes_but_not_from_its_declarations(annotated):
    claims = shapes(annotated(generator("a wrong declaration", fixed=True)[0]))
    assert claims["words"] == [None, None, 8]
    assert claims["scores"] == [None, None, 11]


def test_the_prompt_must_leave_room(model_file):
    report = onnxray_json("analyze", model_file(generator("greedy", fixed=True)[0]))
    assert [need["condition"] for need in report["requirements"]] == ["prompt <= 8"]


def test_a_loop_does_not_run(tmp_path):
    message = refusal(*run_words(tmp_path, *generator("greedy", fixed=True)))
    assert "GreedySearch" in message
    assert "kernel" in message
