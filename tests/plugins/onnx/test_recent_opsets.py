"""Opsets 28 and 29, and what happens beyond them."""

import hashlib
import zlib

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import onnxray, onnxray_json, refusal
from recent_operators import ON_EVERY_BACKEND, ON_THE_HOST, giving, real, shifts
from text_model import metadata, parse_model, shapes
from trials import Fixed, Trial, build, compare, run, run_words

# A block's elements and bytes, and the CRC-32 of what onnx 1.24's reference implementation makes of the test's bytes.
GGUF_FORMATS = {
    "iq1_m": (256, 56, 0x51C7D76D),
    "iq1_s": (256, 50, 0xF116D8D4),
    "iq2_s": (256, 82, 0xC2002367),
    "iq2_xs": (256, 74, 0x7B545F66),
    "iq2_xxs": (256, 66, 0xBB4B8EB6),
    "iq3_s": (256, 110, 0x1C4ABC09),
    "iq3_xxs": (256, 98, 0x6353BE7C),
    "iq4_nl": (32, 18, 0x6017AEC5),
    "iq4_xs": (256, 136, 0x277CB864),
    "mxfp4": (32, 17, 0x5FFD915B),
    "nvfp4": (64, 36, 0x6BAE593C),
    "q1_0": (128, 18, 0x0D9DD534),
    "q2_0": (64, 18, 0xA4F4B107),
    "q2_k": (256, 84, 0xFB0292A5),
    "q3_k": (256, 110, 0xBD3F06F3),
    "q4_0": (32, 18, 0x79787FE4),
    "q4_1": (32, 20, 0x93644E19),
    "q4_k": (256, 144, 0x548058A6),
    "q5_0": (32, 22, 0xE6DF975F),
    "q5_1": (32, 24, 0x35BC7133),
    "q5_k": (256, 176, 0xC7A80704),
    "q6_k": (256, 210, 0x9CA7A3C7),
    "q8_0": (32, 34, 0xB01615CA),
    "q8_1": (32, 36, 0x8F2057B4),
    "q8_k": (256, 292, 0x121552A2),
    "tq1_0": (256, 54, 0x9DB00789),
    "tq2_0": (256, 66, 0x9A2974D8),
}
FLOAT6 = {"float6e2m3": (27, ml_dtypes.float6_e2m3fn), "float6e3m2": (28, ml_dtypes.float6_e3m2fn)}


def outputs(path, *words):
    return [np.array(output["data"]) for output in onnxray_json("run", path, *words)["outputs"]]


@pytest.mark.parametrize("family", ON_EVERY_BACKEND + ON_THE_HOST)
def test_shapes_and_results_are_the_specifications(tmp_path, family):
    compare(tmp_path, list(family()), 29)
    model, data = tmp_path / "model.onnx", ["--inputs", tmp_path]
    onnxray("run", model, *data, "--backend", "cpu", "--compare", "reference")
    onnxray("verify", model, *data)


def test_bounds_hold(tmp_path):
    families = [family for family in ON_EVERY_BACKEND + ON_THE_HOST if family is not shifts]
    trials = [trial for family in families for trial in family() if np.isfinite(trial.expected[0]).all()]
    x = real(3, 4, low=2, high=2.5)
    trials.append(giving("LogCumSumExp", [x], np.logaddexp.accumulate(x, 1), axis=1))
    model, feeds, sizes = build(trials, 29)
    onnx.save(model, tmp_path / "model.onnx")
    stated = [f"--range={name}={float(x.min())!r}:{float(x.max())!r}" for name, x in feeds.items()]
    stated += [f"--dim={name}={size}" for name, size in sizes.items()]
    report = onnxray_json("precision", tmp_path / "model.onnx", *stated)
    possible = {value["name"]: value.get("possible") or [None, None] for value in report["values"]}
    unbounded = set()
    for number, trial in enumerate(trials):
        for index, y in enumerate(trial.expected):
            low, high = possible[f"y{number}_{index}"]
            if low is None or high is None:
                unbounded.add(trial.op_type)
            else:
                assert low - 1e-5 <= float(y.min()) <= float(y.max()) <= high + 1e-5, trial
    assert unbounded == {"LinearAttention"}


@pytest.mark.parametrize("shape", [(4,), (2, 3, 4)])
@pytest.mark.parametrize("swaps", [0, 1])
def test_a_gemm_of_any_rank_survives_rewrites_and_fusion(tmp_path, shape, swaps):
    a, w, c, factor = real(*shape), real(4, 5), real(5), real(5)
    given = a.swapaxes(-1, -2).copy() if swaps and a.ndim > 1 else a
    model = parse_model(
        f"""g (float{list(given.shape)} a) => (y) {{
              p = Gemm<transA = {swaps}>(a, w, c)  q = Mul(p, factor)  r = Add(q, c)  y = Relu(r)
            }}""",
        29,
    )
    model.graph.initializer.extend(map(numpy_helper.from_array, (w, c, factor), ("w", "c", "factor")))
    run_words(tmp_path, model, {"a": given})
    onnxray("prepare", tmp_path / "model.onnx", "-o", tmp_path / "prepared.onnx")
    for name in "model.onnx", "prepared.onnx":
        (y,) = outputs(tmp_path / name, "--inputs", tmp_path)
        np.testing.assert_allclose(y, np.maximum((a @ w + c) * factor + c, 0), atol=1e-5)


def test_small_numbers_and_the_sign_of_zero_are_kept(tmp_path):
    tiny, zeros, divisors = np.float32([1e-8]), np.float32([0, -0.0, 4]), np.float32([-2, 2, -2])
    grown, logarithm, rest = run(
        tmp_path, [Trial("Expm1", [tiny]), Trial("Log1p", [tiny]), Trial("Mod", [zeros, divisors])], 29
    )
    assert grown == logarithm == tiny
    assert np.signbit(rest).tolist() == [True, False, True]


def test_older_opsets_keep_their_meaning(tmp_path):
    window = 25 / 46 - 21 / 46 * np.cos(np.arange(8) * np.pi / 4)
    compare(tmp_path, [giving("HammingWindow", [Fixed(np.array(8))], window)], 28)
    for trial, cause in [
        (Trial("Gemm", [real(2, 3, 4), real(4, 5)]), "rank"),
        (Trial("ScatterND", [real(2), np.array([[0]]), real(1)], {"reduction": "mean"}), "reduction"),
    ]:
        assert cause in refusal(*run_words(tmp_path, *build([trial], 28)[:2]))
        (tmp_path / "input_1.pb").unlink()


def test_every_gguf_format_is_decoded_bit_for_bit(tmp_path):
    trials = []
    for name, (elements, size, _) in GGUF_FORMATS.items():
        blocks = np.frombuffer(hashlib.shake_128(name.encode()).digest(1024 * size), np.uint8)
        trials.append(Trial("DequantizePacked", [blocks], {"format": f"gguf:{name}", "shape": [512, 2 * elements]}))
    sums = [zlib.crc32(np.nan_to_num(y).tobytes()) for y in run(tmp_path, trials, 29)]
    assert dict(zip(GGUF_FORMATS, sums, strict=True)) == {name: own[2] for name, own in GGUF_FORMATS.items()}


BYTES = np.arange(18, dtype=np.uint8)


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        (Trial("DequantizePacked", [BYTES], {"format": "gguf:q9", "shape": [32]}), "gguf:q9"),
        (Trial("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [64]}), "length"),
        (Trial("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [2, 16]}), "multiple"),
        (Trial("Pack", [BYTES], {"bits": 4}), "not below 16"),
        (Trial("Pack", [BYTES], {"bits": 8, "radix": 3}), "either"),
        (Trial("Pack", [BYTES], {"radix": 2, "group_size": 2**62}), "int64"),
        (Trial("Unpack", [BYTES, np.array(37)], {"bits": 4}), "words"),
        (Trial("GroupedMatMul", [real(1, 2), real(2, 2, 2), np.array([[-1]])]), "group index -1"),
        (Trial("SwiGLU", [real(2, 3), real(1, 3)]), "shapes of A and B"),
        (Trial("Attention", [real(1, 1, 2, 2)] * 3, {"left_window_size": -2}), "left_window_size"),
    ],
    ids=lambda case: case if isinstance(case, str) else case.op_type,
)
def test_a_faulty_node_is_refused(tmp_path, trial, cause):
    assert cause in refusal(*run_words(tmp_path, *build([trial], 29)[:2]))


@pytest.mark.parametrize("name", FLOAT6)
def test_six_bit_floats_are_cast_quantized_and_stored(tmp_path, name):
    number, kind = FLOAT6[name]
    x = np.arange(-1001, 1001, dtype=np.float32) / 32
    codes = np.arange(63, dtype=np.uint8)
    packed = np.packbits(np.unpackbits(codes[:, None], 1, count=6, bitorder="little"), bitorder="little").tobytes()
    model = parse_model(
        f"""g (float[2002] x) => (cast, quantized, from_raw, from_list, stored) <float two = {{2}}> {{
              narrow = Cast<to = {number}>(x)  cast = Cast<to = 1>(narrow)
              steps = QuantizeLinear<output_dtype = {number}>(x, two)  quantized = DequantizeLinear(steps, two)
              from_raw = Cast<to = 1>(raw)  from_list = Cast<to = 1>(listed)  stored = Cast<to = {number}>(from_list)
            }}""",
        28,
    )
    model.ir_version = 14
    model.graph.initializer.add(name="raw", data_type=number, dims=[63], raw_data=packed)
    model.graph.initializer.add(name="listed", data_type=number, dims=[63], int32_data=codes)
    words = run_words(tmp_path, model, {"x": x})
    done = onnxray("analyze", tmp_path / "model.onnx")
    assert f"{name}[2002]" in done.stdout
    assert done.stderr == ""
    onnxray(*words)
    *results, stored = (onnx.load_tensor(tmp_path / f"output_{index}.pb") for index in range(5))
    expected = [x.astype(kind), 2 * (x / 2).astype(kind).astype(np.float32), codes.view(kind), codes.view(kind)]
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(numpy_helper.to_array(got), want.astype(np.float32))
    assert (stored.data_type, stored.raw_data) == (number, packed)


@pytest.mark.parametrize(
    ("domain", "version", "op_type"),
    [("", 30, "Relu"), ("", 30, "Identity"), ("ai.onnx.ml", 6, "Binarizer"), ("com.microsoft", 2, "Gelu")],
)
def test_a_newer_opset_is_not_taken_for_the_last_known(model_file, tmp_path, domain, version, op_type):
    nodes = [helper.make_node(op_type, [x], [y], domain=domain) for x, y in ("wa", "wb", "xc", "cy")]
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [3])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "aby"],
        [numpy_helper.from_array(real(3), "w")],
    )
    versions = {"": 21} | {domain: version}
    path = model_file(helper.make_model(graph, opset_imports=[helper.make_opsetid(*own) for own in versions.items()]))
    cause = f"opset {version}, which is newer than {version - 1}"
    for command in "analyze", "prepare":
        assert cause in onnxray(command, path, "-o", tmp_path / "written.onnx").stderr
        written = onnx.load(tmp_path / "written.onnx")
        assert [(node.input, node.output) for node in written.graph.node] == [(n.input, n.output) for n in nodes]
        assert not any(shapes(written).get(name) for name in "abcy")
        claims = {key for node in written.graph.node for key in metadata(node)}
        assert not claims & {"onnx_light.constant", "onnx_light.inplace_reuse"}
    for backend in "reference", "cpu":
        assert cause in refusal("run", path, "--backend", backend)
