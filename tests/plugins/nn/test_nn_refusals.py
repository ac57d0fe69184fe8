"""Attributes and data that make no sense are refused at the node."""

import numpy as np
import onnx
import pytest

from command import refusal
from trials import Fixed, Trial, build, floats, integers, run, run_words

HUGE = 2**63 - 1


def ones(*shape):
    return Fixed(np.ones(shape, np.float32))


X, W, VECTOR = ones(1, 2, 4, 4), ones(2, 2, 3, 3), ones(2)
POOL = {"kernel_shape": [2, 2]}
CELL = [ones(3, 1, 2), ones(1, 2, 2), ones(1, 2, 2)]
BOX = Fixed(np.float32([[0, 0, 2, 2]]))

WILD_NODES = [
    (Trial("Conv", [X, W], {"strides": [0, 1]}), "strides has 0"),
    (Trial("Conv", [X, W], {"dilations": [HUGE, 1]}), "dilations has"),
    (Trial("Conv", [X, W], {"pads": [1, 1]}), "pads has 2 numbers"),
    (Trial("Conv", [X, W], {"group": 0}), "group is 0"),
    (Trial("Conv", [X, W], {"group": HUGE}), "group must divide"),
    (Trial("Conv", [X, W], {"auto_pad": "SAME"}), "SAME_UPPER"),
    (Trial("Conv", [X, W], {"strides": 2.0}), "strides"),
    (Trial("Conv", [X, ones(2, 2, 5, 5)]), "must fit"),
    (Trial("Conv", [X, W, ones(3)]), "per-channel"),
    (Trial("ConvTranspose", [X, W], {"pads": [9, 9, 9, 9]}), "pads must not remove"),
    (Trial("ConvTranspose", [X, W], {"output_shape": [-4, 4]}), "output_shape has -4"),
    (Trial("DeformConv", [X, W, ones(1, 18, 2, 2)], {"offset_group": 0}), "offset_group is 0"),
    (Trial("DeformConv", [X, W, ones(1, 9, 2, 2)]), "offset's shape"),
    (Trial("MaxPool", [X]), "kernel_shape"),
    (Trial("MaxPool", [X], {"kernel_shape": [0, 2]}), "kernel_shape has 0"),
    (Trial("AveragePool", [X], {"kernel_shape": [99, 2]}), "window"),
    (Trial("MaxRoiPool", [X, ones(1, 5)], {"pooled_shape": [2]}), "pooled_shape"),
    (Trial("RoiAlign", [X, BOX, integers(0)], {"sampling_ratio": HUGE}), "sampling_ratio"),
    (Trial("Col2Im", [ones(1, 4, 5), integers(3, 3), integers(2, 2)]), "columns"),
    (Trial("Col2Im", [ones(1, 4, 4), integers(3, 3), integers(0, 2)]), "empty"),
    (Trial("Resize", [X]), "exactly one of"),
    (Trial("Resize", [X, None, floats(1, 1, np.nan, 1)]), "positive and finite"),
    (Trial("Resize", [X, None, floats(1, 1, 3e18, 1)]), "too large"),
    (Trial("Resize", [X, None, floats(2, 2)]), "length of scales"),
    (Trial("Resize", [X, None, None, integers(1, 2, -1, 4)]), "negative"),
    (Trial("Resize", [X, None, floats(2, 2)], {"axes": [2, -2]}), "axis"),
    (Trial("GridSample", [X, ones(1, 2, 2, 3)]), "last size"),
    (Trial("AffineGrid", [ones(1, 5, 6), integers(1, 1, 2, 2)]), "2 or 3"),
    (Trial("LayerNormalization", [X, ones(4)], {"axis": 4}), "axis"),
    (Trial("LayerNormalization", [X, ones(3)]), "scale"),
    (Trial("GroupNormalization", [X, VECTOR, VECTOR], {"num_groups": -1}), "num_groups is -1"),
    (Trial("BatchNormalization", [X, VECTOR, VECTOR, ones(3), VECTOR]), "channels"),
    (Trial("LRN", [X], {"size": 0}), "size is 0"),
    (Trial("RNN", CELL, {"hidden_size": HUGE}), "W's shape"),
    (Trial("RNN", CELL, {"activations": ["Gelu"]}), "Gelu"),
    (Trial("Attention", [ones(1, 2, 4)] * 3, {"q_num_heads": 0, "kv_num_heads": 1}), "heads is 0"),
    (Trial("Attention", [ones(1, 3, 4, 4), X, X]), "must divide"),
    (Trial("RotaryEmbedding", [X, ones(1, 4, 4), ones(1, 4, 4)], {"rotary_embedding_dim": 8}), "head size"),
    (Trial("LinearAttention", [ones(1, 2, 4)] * 3, {"q_num_heads": 1, "kv_num_heads": 1}, 2), "decay"),
]

WILD_DATA = [
    (Trial("MaxUnpool", [ones(1, 1, 1, 1), np.full((1, 1, 1, 1), 4)], POOL), "index 4"),
    (Trial("RoiAlign", [X, BOX, np.array([1])]), "image 1"),
    (Trial("RoiAlign", [X, np.float32([[0, 0, np.inf, 2]]), integers(0)]), "not finite"),
    (Trial("MaxRoiPool", [X, np.float32([[np.nan, 0, 0, 2, 2]])], {"pooled_shape": [2, 2]}), "image nan"),
    (Trial("Resize", [np.ones((0, 2), np.float32), None, None, np.array([2, 2])]), "empty"),
    (Trial("RNN", [*CELL, None, np.int32([4])]), "sequence_lens has 4"),
    (Trial("RotaryEmbedding", [X, ones(3, 2), ones(3, 2), np.array([[0, 1, 2, 3]])]), "position 3"),
    (Trial("SoftmaxCrossEntropyLoss", [ones(1, 3), np.array([-1])]), "label -1"),
    (Trial("CausalConvWithState", [X, ones(2, 1, 2, 2)], {"ndim": 2}, 2), "along one axis"),
    (Trial("Dropout", [X, np.array(1, np.float32), np.array(True)]), "ratio is 1"),
]


@pytest.mark.parametrize(("trial", "cause"), WILD_NODES, ids=[cause for _, cause in WILD_NODES])
def test_analysis_refuses(tmp_path, trial, cause):
    onnx.save(build([trial], 27)[0], tmp_path / "model.onnx")
    message = refusal("analyze", tmp_path / "model.onnx")
    assert f"({trial.op_type})" in message and cause in message


@pytest.mark.parametrize(("trial", "cause"), WILD_DATA, ids=[cause for _, cause in WILD_DATA])
def test_a_run_refuses(tmp_path, trial, cause):
    message = refusal(*run_words(tmp_path, *build([trial], 27)[:2]))
    assert f"({trial.op_type})" in message and cause in message


def test_points_far_outside_a_grid_read_the_padding(tmp_path):
    grid = np.float32([[[[np.inf, 0], [-3e38, 0], [0, np.nan]]]])
    trials = [Trial("GridSample", [X, grid], {"padding_mode": mode}) for mode in ("zeros", "border", "reflection")]
    zeros, border, reflection = run(tmp_path, trials, 22)
    assert (zeros == 0).all() and (border == 1).all() and (reflection == 1).all()
