"""What onnx's own operator tests leave out of the tensor, text and signal kernels, against NumPy."""

import io

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from command import onnxray
from run_files import load_array


@pytest.fixture
def run(tmp_path):
    """run(op, *inputs) gives the outputs of one node, or with status=1 the message of its refusal."""

    def run_node(op, *inputs, outputs=1, opset=25, status=0, **attributes):
        tensors = [numpy_helper.from_array(np.asarray(value), f"x{i}") for i, value in enumerate(inputs)]
        node = helper.make_node(op, [x.name for x in tensors], [f"y{i}" for i in range(outputs)], **attributes)
        declared = [helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in tensors]
        graph = helper.make_graph([node], op, declared, [onnx.ValueInfoProto(name=name) for name in node.output])
        path = tmp_path / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), path)
        for stale in tmp_path.glob("*.pb"):
            stale.unlink()
        for i, tensor in enumerate(tensors):
            onnx.save_tensor(tensor, tmp_path / f"input_{i}.pb")
        done = onnxray(
            "run", path, "--backend", "reference", "--inputs", tmp_path, "--outputs", tmp_path, status=status
        )
        if status != 0:
            return done.stderr
        results = [load_array(tmp_path / f"output_{i}.pb") for i in range(outputs)]
        return results[0] if outputs == 1 else results

    return run_node


def assert_same(got, want):
    assert (got.dtype, got.shape, got.tolist()) == (want.dtype, want.shape, want.tolist())


def strings(*texts):
    return np.array(texts, object)


@pytest.mark.parametrize("kind", [ml_dtypes.uint2, ml_dtypes.int4, ml_dtypes.bfloat16, np.complex128, str])
def test_elements_of_every_width_move(run, kind):
    x = (np.arange(15).reshape(3, 5) % 4).astype(kind)
    x = x.astype(object) if kind is str else x
    assert_same(run("Transpose", x), x.T)
    assert_same(run("Slice", x, [1, -1], [3, -9], [0, 1], [1, -2]), x[1:, ::-2])
    assert_same(run("Concat", x, x[:, :2], axis=1), np.concatenate([x, x[:, :2]], 1))
    assert_same(run("Gather", x, [[4], [-5]], axis=1), x[:, [[4], [0]]])
    assert_same(run("Tile", x, [2, 3]), np.tile(x, [2, 3]))
    assert_same(run("Pad", x, [1, 0, 0, 2], mode="edge"), np.pad(x, [(1, 0), (0, 2)], "edge"))


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pads_may_crop_and_may_exceed_the_input(run, mode):
    x = np.arange(12.0).reshape(3, 4)
    assert_same(run("Pad", x, [7, -1, 4, 5], mode=mode), np.pad(x[:, 1:], [(7, 4), (0, 5)], mode))


def test_first_versions(run):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(run("Reshape", x, shape=[0, -1, 1], opset=1), x.reshape(2, 3, 1))
    assert_same(run("Concat", x, x, opset=1), np.concatenate([x, x], 1))
    assert_same(run("Tile", x, np.float32(2), np.float32(1), opset=1), np.tile(x, [1, 2]))
    assert_same(
        run("Pad", x, paddings=[0, 1, 0, 1], value=7.0, opset=1), np.pad(x, [(0, 0), (1, 1)], constant_values=7)
    )
    assert_same(run("Split", x, np.float32([1, 2]), axis=1, outputs=2, opset=1)[1], x[:, 1:])
    assert_same(run("TopK", x, k=1, outputs=2, opset=1)[0], x[:, 2:])


def test_large_integers_stay_exact(run):
    x = np.array([2**63 + 1, 3, 2**63 + 2, 3], np.uint64)
    assert_same(run("TopK", x, [3], outputs=2)[1], np.array([2, 0, 1]))
    assert_same(run("Unique", x), np.unique(x))
    assert_same(run("ScatterElements", x, [1], x[:1], reduction="max"), x[[0, 0, 2, 3]])
    assert_same(run("Range", 2**60 + 1, 2**60 + 4, 2), np.array([2**60 + 1, 2**60 + 3]))


def test_empty_tensors(run):
    none = np.zeros((3, 0))
    assert_same(run("Concat", none, none, axis=0), np.zeros((6, 0)))
    assert_same(run("Pad", none, [0, 1, 0, 1]), np.zeros((3, 2)))
    assert_same(run("NonZero", none), np.zeros((2, 0), np.int64))
    assert_same(run("Unique", none), np.zeros(0))
    assert_same(run("Slice", none, [-1], [-9], [1], [-1]), none)


def test_split_near_the_largest_size(run):
    assert "overflows" in run("Split", np.zeros(2, "u1"), [2**63 - 1, 2**63 - 1, 4], outputs=3, status=1)
    halves = run("Split", np.zeros((0, 2**63 - 1), "u1"), outputs=2, axis=1, num_outputs=2)
    assert [half.shape for half in halves] == [(0, 2**62), (0, 2**62 - 1)]


@pytest.mark.parametrize(
    ("op", "others"),
    [
        ("Gather", [[2]]),
        ("GatherElements", [[[-3]]]),
        ("GatherND", [[[0, 2]]]),
        ("ScatterElements", [[[2]], [[1.0]]]),
        ("ScatterND", [[[0, -3]], [1.0]]),
    ],
)
def test_index_out_of_range(run, op, others):
    assert "out of range for an axis of size 2" in run(op, np.eye(2), *others, status=1)


@pytest.mark.parametrize(("op", "indices"), [("ScatterElements", [1, 1]), ("ScatterND", [[1], [1]])])
def test_scatter_reduces_strings_and_complex_numbers(run, op, indices):
    words = (strings("a", "b"), indices, strings("c", "d"))
    assert_same(run(op, *words, reduction="add"), strings("a", "bcd"))
    assert "only reduction of strings" in run(op, *words, reduction="mul", status=1)
    for kind in (np.complex64, np.complex128):
        numbers = (np.array([5, 1 + 1j], kind), indices, np.array([2j, 3], kind))
        assert_same(run(op, *numbers, reduction="add"), np.array([5, 4 + 3j], kind))
        assert_same(run(op, *numbers, reduction="mul"), np.array([5, -6 + 6j], kind))
        assert "no maximum" in run(op, *numbers, reduction="max", status=1)


def test_positions_outside_a_sequence(run):
    assert "do not fit" in run("TensorScatter", np.zeros((1, 3, 1)), np.ones((1, 2, 1)), [2], status=1)
    assert "length 3" in run("ReverseSequence", np.eye(2), [1, 3], status=1)


@pytest.mark.parametrize("length", [1, 2, 7, 16, 400])
def test_fourier_transforms(run, length):
    x = np.random.default_rng(length).normal(size=(2, 9, 2))
    signal = x[..., 0] + 1j * x[..., 1]
    for inverse, expected in enumerate([np.fft.fft(signal, length), np.fft.ifft(signal, length)]):
        np.testing.assert_allclose(run("DFT", x, length, inverse=inverse) @ [1, 1j], expected, atol=1e-12)
    real = run("DFT", x, length, inverse=1, onesided=1)
    np.testing.assert_allclose(real[..., 0], np.fft.irfft(signal, length), atol=1e-12)


def test_text_is_unicode(run):
    words = strings("Ärger", "ÉTÉ", "мир")
    assert_same(run("StringNormalizer", words, stopwords=["été"], case_change_action="UPPER"), strings("ÄRGER", "МИР"))
    assert_same(run("RegexFullMatch", words, pattern=".{3}"), np.array([False, True, True]))


@pytest.mark.parametrize(("columns", "expected"), [([1, 0], [20, 100]), ([3, 0], [200, 0, 0, 10])])
def test_weights_go_by_column_unless_the_columns_outnumber_them(run, columns, expected):
    grams = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    pool = {"pool_int64s": [5, 6], "ngram_indexes": columns, "weights": [10.0, 100.0]}
    assert_same(run("TfIdfVectorizer", [5, 6, 6], mode="TFIDF", **grams, **pool), np.float32(expected))


def test_regular_expressions_do_not_backtrack(run):
    assert_same(run("RegexFullMatch", strings("a" * 200_000), pattern="(a*)*b"), np.array([False]))
    assert "pattern is not valid" in run("RegexFullMatch", strings("a"), pattern="(", status=1)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return np.frombuffer(file.getvalue(), np.uint8)


def test_image_decoder(run):
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    assert_same(run("ImageDecoder", png(pixels), pixel_format="BGR"), pixels[..., ::-1])
    assert run("ImageDecoder", png(pixels)[:45]).shape == (0, 0, 3)


@pytest.mark.parametrize("start", [b"", b"\xff\xd8", b"BM", b"P6", b"RIFF", b"II*\0", b"\0\0\0\x0cjP", b"\xffO\xffQ"])
def test_damaged_image_is_empty(run, start):
    assert run("ImageDecoder", np.frombuffer(start + b"\x07" * 40, np.uint8)).size == 0
