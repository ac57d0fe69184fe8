"""Decompositions for a target that lacks just one operator. onnx's cases and ONNX Runtime give the expected results."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from preparing import ops, prepare

from command import onnxray, refusal
from plain_runtime import open_session
from text_model import parse_model

STANDARD = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == "" and not schema.deprecated}
CASES = Path(onnx.__file__).parent / "backend/test/data/node"
random = np.random.default_rng(0)


def target_without(folder, *names):
    (folder / "target.yaml").write_text(f"operators: [{', '.join(sorted(STANDARD - set(names)))}]")
    return folder / "target.yaml"


def decomposed(folder, model, *names):
    onnx.save(model, folder / "in.onnx")
    onnxray("prepare", folder / "in.onnx", "-o", folder / "out.onnx", "--target", target_without(folder, *names))
    result = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(result)
    assert [entry.domain for entry in result.opset_import] == [""] and not set(names) & set(ops(result).split())
    return result


def assert_alike(results, expected):
    for got, wanted in zip(results, expected, strict=True):
        if wanted.dtype.kind == "f":
            tolerance = 3e-3 if wanted.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


def one_node(op_type, feeds, *constants, outputs=1, opset=21, free=(), **attributes):
    """A model whose inputs are `feeds` and then `constants`, with None for an omitted one."""
    feeds = {f"x{index}": x for index, x in enumerate(feeds)}
    stored = {f"c{index}": c for index, c in enumerate(constants)}
    domain, _, name = op_type.rpartition(".")
    results = [f"y{index}" for index in range(outputs)]
    inputs = ["" if x is None else key for key, x in (feeds | stored).items()]
    feeds = {key: x for key, x in feeds.items() if x is not None}
    declared = [
        helper.make_tensor_value_info(
            key,
            helper.np_dtype_to_tensor_dtype(x.dtype),
            [f"{key}_{axis}" if (x.ndim, axis) in free else size for axis, size in enumerate(x.shape)],
        )
        for key, x in feeds.items()
    ]
    graph = helper.make_graph(
        [helper.make_node(name, inputs, results, domain=domain, **attributes)],
        "g",
        declared,
        list(map(helper.make_empty_tensor_value_info, results)),
        [numpy_helper.from_array(np.asarray(c), key) for key, c in stored.items() if c is not None],
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


def compare(folder, model, feeds, *also_lacking):
    result = decomposed(folder, model, model.graph.node[0].op_type, *also_lacking)
    assert_alike(open_session(result).run(None, feeds), open_session(model).run(None, feeds))


def real(*shape):
    return np.asarray(random.standard_normal(shape), np.float32)


def codes(kind, *shape):
    return random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind, endpoint=True)


@pytest.mark.parametrize(
    "name",
    """affine_grid_2d affine_grid_3d_align_corners convinteger_with_padding convtranspose_dilations convtranspose_pad
    convtranspose_pads dequantizelinear_blocked dynamicquantizelinear dynamicquantizelinear_max_adjusted matmulinteger
    nllloss_NC nllloss_NCd1_mean_weight_negative_ii nllloss_NCd1d2_with_weight_reduction_sum_ii qlinearconv
    qlinearmatmul_3D_uint8_float32 quantizelinear_axis quantizelinear_blocked_asymmetric quantizelinear_int16 round
    sce_NCd1d2d3_sum_weight_high_ii_log_prob sce_mean_no_weight_ii_4d sce_none_weights""".split(),
)
def test_the_cases_of_onnx(tmp_path, name):
    model = onnx.load(CASES / f"test_{name}/model.onnx")

    def tensors(kind):
        return [onnx.load_tensor(path) for path in sorted(CASES.glob(f"test_{name}/test_data_set_0/{kind}_*.pb"))]

    feeds = {value.name: numpy_helper.to_array(x) for value, x in zip(model.graph.input, tensors("input"), strict=True)}
    if name.startswith("affine"):
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop("size"), model.graph.input.pop().name))
    result = decomposed(tmp_path, model, model.graph.node[0].op_type, "MatMulInteger", "ConvInteger", "QuantizeLinear")
    assert_alike(open_session(result).run(None, feeds), list(map(numpy_helper.to_array, tensors("output"))))


@pytest.mark.parametrize("seed", range(8))
def test_transposed_convolutions(tmp_path, seed):
    dice = np.random.default_rng(seed)
    axes, groups = 1 + seed % 3, 1 + seed % 2
    kernel, strides, dilations = dice.integers(1, 4, (3, axes)).tolist()
    options = {"strides": strides, "dilations": dilations, "pads": dice.integers(0, 3, 2 * axes).tolist()}
    options |= {"group": groups, "output_padding": dice.integers(0, strides).tolist()}
    weights = real(4, 3, *kernel), real(3 * groups)
    free = [(axes + 2, axis) for axis in (0, 2)]
    compare(tmp_path, *one_node("ConvTranspose", [real(2, 4, *[5] * axes)], *weights, free=free, **options))


def test_an_affine_grid_of_free_sizes(tmp_path):
    compare(tmp_path, *one_node("AffineGrid", [real(2, 2, 3), np.array([2, 3, 1, 5])]))


def test_rounding_and_quantizing_are_exact(tmp_path):
    ties = np.float32([*np.arange(-300, 300) / 2, 2**23 + 1, np.inf, -np.inf])
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    result = decomposed(tmp_path, one_node("Round", [x])[0], "Round")
    assert open_session(result).run(None, {"x0": x})[0].tolist() == np.rint(x).tolist()
    for scale, zero in (1, np.int8(3)), (0.1, np.uint8(129)):
        compare(tmp_path, *one_node("QuantizeLinear", [x * np.float32(scale)], np.float32(scale), zero), "Round")
    for x in real(999), np.zeros(3, np.float32):
        compare(tmp_path, *one_node("DynamicQuantizeLinear", [x], outputs=3), "QuantizeLinear")


def test_quantized_layers(tmp_path):
    a, b, scales = codes(np.uint8, 2, 5, 40), codes(np.uint8, 40, 6), np.abs(real(6)) / 50
    left, result = (np.float32(0.02), np.uint8(120)), (np.float32(0.4), np.uint8(130))
    zeros = codes(np.uint8, 6)
    compare(tmp_path, *one_node("QLinearMatMul", [a], *left, b, scales, zeros, *result), "MatMulInteger")
    weights = codes(np.uint8, 6, 5, 3), scales, np.full(6, 128, np.uint8)
    bias = np.int32(codes(np.int16, 6))
    compare(tmp_path, *one_node("QLinearConv", [a], *left, *weights, *result, bias, pads=[2, 1]), "ConvInteger")
    compare(tmp_path, *one_node("com.microsoft.MatMulIntegerToFloat", [a], b, left[0], scales, left[1], zeros, real(6)))
    compare(tmp_path, *one_node("com.microsoft.DynamicQuantizeMatMul", [real(5, 40)], b, scales, zeros, real(6)))


def test_weights_of_four_bits_reach_an_opset_that_lacks_them(tmp_path):
    model = parse_model(
        "g (float[n, 6] x) => (y) { w = DequantizeLinear <axis = 0, block_size = 4> (q, s)  y = MatMul(x, w) }"
    )
    numbers = random.integers(-8, 8, 12).tolist()
    model.graph.initializer.append(helper.make_tensor("q", onnx.TensorProto.INT4, [6, 2], numbers))
    model.graph.initializer.append(numpy_helper.from_array(real(2, 2), "s"))
    assert prepare(tmp_path, model, "--opset", 13).ir_version == 7


def packed_product(bits, zeros, depth=40, **options):
    blocks = -(-depth // 16)
    given = {"none": None, "packed": codes(np.uint8, 6 * -(-blocks * bits // 8)), "real": real(6 * blocks)}[zeros]
    constants = codes(np.uint8, 6, blocks, 2 * bits), real(6 * blocks) / 50, given, None, real(6)
    options |= {"K": depth, "N": 6, "bits": bits, "block_size": 16}
    return one_node("com.microsoft.MatMulNBits", [real(2, 3, depth)], *constants, **options)


@pytest.mark.parametrize(("bits", "zeros"), [(4, "none"), (4, "packed"), (4, "real"), (8, "packed"), (2, "none")])
def test_packed_weights(tmp_path, bits, zeros):
    compare(tmp_path, *packed_product(bits, zeros))


@pytest.mark.parametrize(
    "options",
    [{}, {"do_rotary": 1}, {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 2, "softcap": 2.0}],
    ids=["plain", "rotary", "window"],
)
@pytest.mark.parametrize("is_packed", [False, True])
def test_group_query_attention(tmp_path, options, is_packed):
    """A padded prompt, a further piece, steps of unlike lengths, and a past with room to spare."""
    tables, result = [real(12, 8), real(12, 8)] if options else [], None
    for length, past, total, lengths in [(4, 0, 4, [4, 2]), (3, 2, 5, [5]), (1, 5, 6, [6, 3]), (1, 9, 4, [4, 2])]:
        tokens = [real(len(lengths), length, heads * 16) for heads in (4, 2, 2)]
        tokens = [np.concatenate(tokens, 2), None, None] if is_packed else tokens
        cache = [real(len(lengths), 2, past, 16) for _ in "kv"]
        given = [*tokens, *cache, np.int32(lengths) - 1, np.array(total, np.int32)]
        sizes = {"num_heads": 4, "kv_num_heads": 2, "free": [(1, 0), (3, 0), (3, 1), (4, 0), (4, 2)]}
        model, feeds = one_node("com.microsoft.GroupQueryAttention", given, *tables, outputs=3, **sizes, **options)
        result = result or open_session(decomposed(tmp_path, model))
        assert_alike(result.run(None, feeds), open_session(model).run(None, feeds))


@pytest.mark.parametrize(
    ("shape", "positions", "options"),
    [((2, 3, 16), [[1, 2, 5], [0, 0, 3]], {}), ((2, 2, 3, 8), [2], {"interleaved": 1})]
    + [((1, 3, 24), [1], {"num_heads": 2, "rotary_embedding_dim": 8})],
)
def test_the_rotary_embedding_of_onnx_runtime(tmp_path, shape, positions, options):
    given = [real(*shape), np.array(positions)]
    compare(tmp_path, *one_node("com.microsoft.RotaryEmbedding", given, real(6, 4), real(6, 4), **options))


def test_attention_with_windows(tmp_path):
    given = [real(1, 2, 5, 4), real(1, 2, 2, 4), real(1, 2, 2, 4), None, real(1, 2, 1, 4), real(1, 2, 1, 4)]
    for causal, left, right in (0, -1, 1), (0, 1, -1), (1, 1, -1), (0, 0, 1):
        options = {"is_causal": causal, "left_window_size": left, "right_window_size": right}
        compare(tmp_path, *one_node("Attention", given, outputs=3, opset=25, **options))


@pytest.mark.parametrize("kind", [np.float32, np.float16])
@pytest.mark.parametrize("causal", [0, 1])
def test_the_lowest_float_hides_a_key_of_attention(tmp_path, kind, causal):
    low = np.finfo(kind).min
    mask = np.array([[low, 0], [low, low], [low, -np.inf], [low / 2, low / 2]], kind)
    given = [np.zeros((1, 1, 4, 2), kind), *(real(1, 1, 2, 2).astype(kind) for _ in "kv"), mask]
    compare(tmp_path, *one_node("Attention", given, opset=23, is_causal=causal))


def test_a_global_average_of_narrow_floats_is_summed_in_float(tmp_path):
    model, feeds = one_node("GlobalAveragePool", [np.full((1, 1, 2, 2), 60000, np.float16)])
    result = decomposed(tmp_path, model, "GlobalAveragePool")
    assert ops(result) == "Cast ReduceMean Cast"
    assert_alike(open_session(result).run(None, feeds), open_session(model).run(None, feeds))


def test_narrow_floats_do_not_overflow_on_the_way(tmp_path):
    model, _ = one_node("Mean", [np.float16([60000])] * 2)
    decomposed(tmp_path, model, "Mean")
    np.save(tmp_path / "large.npy", np.float16([60000]))
    given = [f"--input=x{index}={tmp_path / 'large.npy'}" for index in (0, 1)]
    assert "60000" in onnxray("run", tmp_path / "out.onnx", *given, "--backend", "reference", "--json").stdout


def test_the_bound_of_a_clip_does_not_broadcast(tmp_path):
    compare(tmp_path, *one_node("Clip", [real(), real(1)]))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (packed_product(4, "none", accuracy_level=4)[0], "rounds its input to 8 bits"),
        (one_node("ConvInteger", [codes(np.uint8, 1, 300, 1)] * 2)[0], "too large for a float"),
        (one_node("ConvTranspose", [real(1, 1, 3)], real(1, 1, 2), auto_pad="SAME_UPPER")[0], "works out itself"),
        (one_node("AffineGrid", [real(1, 2, 3)], [1, 1, 1, 2], align_corners=1)[0], "an axis of size 1"),
    ],
    ids=range(4),
)
def test_what_would_not_be_exact_is_refused(tmp_path, model, reason):
    name = model.graph.node[0].op_type
    onnx.save(model, tmp_path / "in.onnx")
    words = tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--target", target_without(tmp_path, name)
    message = refusal("prepare", *words)
    assert reason in message and f"{name}):" in message


@pytest.mark.parametrize("opset", [11, 23])
def test_the_body_of_an_operator_file_is_its_decomposition(tmp_path, opset):
    (tmp_path / "op.yaml").write_text("""
domain: vendor
name: Smooth
attributes: {alpha: {type: float, default: 0.5}}
inputs: {X: "float[n, m]"}
outputs: {Y: "float[n, m]"}
body: |
  a = LeakyRelu <alpha: float = @alpha> (X)
  b = Gelu(a)
  Y = Softmax <axis = 0> (b)
""")
    text = f"""<ir_version: 10, opset_import: ["" : {opset}, "vendor" : 1]>
    g (float[n, 3] x) => (y) {{ y = vendor.Smooth <alpha = 0.25> (x) }}"""
    onnx.save(parse_model(text), tmp_path / "in.onnx")
    (tmp_path / "pipeline.yaml").write_text("operators: [op.yaml]")
    words = "--pipeline", tmp_path / "pipeline.yaml", "--target", target_without(tmp_path)
    onnxray("prepare", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *words)
    spelled = "g (float[n, 3] x) => (y) { a = LeakyRelu <alpha = 0.25> (x)  b = Gelu(a)  y = Softmax <axis = 0> (b) }"
    feeds = {"x": real(4, 3)}
    assert_alike(
        *(open_session(one).run(None, feeds) for one in (onnx.load(tmp_path / "out.onnx"), parse_model(spelled)))
    )


@pytest.mark.parametrize(
    "node", ["ai.onnx.ml.Binarizer <threshold = 0.5> (x)", "com.microsoft.QuickGelu <alpha = 1.5> (x)"]
)
def test_a_body_may_have_operators_of_other_domains(tmp_path, node):
    imports = f'"" : 21, "{node.split()[0].rpartition(".")[0]}" : 1'
    function = f'<domain: "vendor", opset_import: [{imports}]> Outer (x) => (y) {{ y = {node} }}'
    (tmp_path / "op.yaml").write_text(f"domain: vendor\nname: Outer\nbody: |\n  {function}\n")
    (tmp_path / "pipeline.yaml").write_text("operators: [op.yaml]")
    text = "<ir_version: 10, opset_import: [{}]> g (float[n, 3] x) => (y) {{ y = {} }}"
    onnx.save(parse_model(text.format('"" : 21, "vendor" : 1', "vendor.Outer(x)")), tmp_path / "in.onnx")
    words = "--pipeline", tmp_path / "pipeline.yaml", "--target", "onnxruntime"
    onnxray("prepare", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *words)
    result, spelled = onnx.load(tmp_path / "out.onnx"), parse_model(text.format(imports, node))
    assert ops(result) == ops(spelled)
    feeds = {"x": real(4, 3)}
    assert_alike(*(open_session(one).run(None, feeds) for one in (result, spelled)))
