"""Analysis and `prepare` compute constants, but not those that take long. Their shapes and runs stay as they are."""

import itertools
import string

import numpy as np
import onnx
import pytest

from command import onnxray
from text_model import shapes
from trials import Fixed, Trial, build, integers, run


def ones(*shape, dtype=np.int32):
    return Fixed(np.ones(shape, dtype))


def empty(*shape):
    return Fixed(np.empty(shape, np.float32))


PAIRS = ["".join(pair) for pair in itertools.combinations(string.ascii_lowercase[:12], 2)]
WIDE = {"kernel_shape": [2**16], "pads": [2**15, 2**15 - 1]}
LINE = ones(1, 1, 2**16, dtype=np.uint8)
GRAMS = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 64, "max_skip_count": 2**16}
POOL = {"ngram_counts": [0] + [1] * 63, "ngram_indexes": [0], "pool_int64s": [1]}
BINS = {"output_height": 32, "output_width": 32, "sampling_ratio": 1024}
CELL = [empty(2**40, 1, 0), empty(1, 1, 0), ones(1, 1, 1, dtype=np.float32)]

COSTLY = [
    (Trial("Einsum", [ones(8, 8)] * len(PAIRS), {"equation": ",".join(PAIRS) + "->"}), []),
    (Trial("MaxPool", [LINE], WIDE), [1, 1, 2**16]),
    (Trial("ConvInteger", [LINE, LINE], WIDE), [1, 1, 2**16]),
    (Trial("ConvTranspose", [ones(1, 1, 2**16, dtype=np.float32)] * 2, {"output_shape": [1]}), [1, 1, 1]),
    (Trial("TfIdfVectorizer", [ones(2**16)], GRAMS | POOL), [1]),
    (
        Trial("RoiAlign", [ones(1, 1, 2, 2, dtype=np.float32), ones(1, 4, dtype=np.float32), integers(0)], BINS),
        [1, 1, 32, 32],
    ),
    (Trial("Attention", [empty(1, 1, 2**20, 0)] * 3), [1, 1, 2**20, 0]),
]


@pytest.mark.parametrize(("trial", "shape"), COSTLY, ids=[trial.op_type for trial, _ in COSTLY])
def test_a_costly_node_has_its_shape(annotated, trial, shape):
    assert shapes(annotated(build([trial], 23)[0]))["y0_0"] == shape


@pytest.mark.parametrize("trial", [trial for trial, _ in COSTLY], ids=lambda trial: trial.op_type)
def test_a_costly_node_is_not_folded(model_file, trial):
    path = model_file(build([trial], 23)[0])
    onnxray("prepare", path, "-o", path)
    assert [node.op_type for node in onnx.load(path).graph.node] == [trial.op_type]


def test_nor_is_one_whose_inputs_were_just_folded(model_file):
    path = model_file("""g () => (y) <int64[3] shape = {1, 1, 65536}> {
        x = ConstantOfShape <value = float[1] {1}> (shape)
        y = Conv <pads = [32768, 32767]> (x, x) }""")
    onnxray("prepare", path, "-o", path)
    assert [node.op_type for node in onnx.load(path).graph.node] == ["Conv"]


def test_empty_inputs_with_a_long_axis(annotated):
    model = build([Trial("RNN", CELL, outputs=2), Trial("Unique", [empty(2**40, 0)], {"axis": 0})], 22)[0]
    model.graph.node[0].output[0] = ""
    del model.graph.output[0]
    found = shapes(annotated(model))
    assert found["y0_1"] == [1, 1, 1] and found["y1_0"][1] == 0


@pytest.mark.parametrize(("length", "is_computed"), [(8, True), (4096, False)])
def test_only_a_cheap_product_gives_a_size(annotated, length, is_computed):
    model = annotated(f"""g () => (y) <int64[1] length = {{{length}}}> {{
        x = ConstantOfShape <value = int64[1] {{1}}> (length)
        n = Einsum <equation = "i,j->"> (x, x)
        axes = Constant <value_ints = [0]> ()  size = Unsqueeze(n, axes)  y = ConstantOfShape(size) }}""")
    assert (shapes(model)["y"] == [length * length]) == is_computed


def test_a_costly_node_still_runs(tmp_path):
    (total,) = run(tmp_path, [Trial("Einsum", [ones(4096)] * 2, {"equation": "i,j->"})], 21)
    assert total == 4096 * 4096
