import shutil

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

from command import ROOT, fixture_plugin
from sample_models import PATCHES
from text_model import parse_model

CLASSIFIER = """g (float[batch, 3, seq, 4] image) => (logits) <int64[2] axes = {2, 3}> {
  logits = ReduceMean <keepdims = 0> (image, axes)
}"""
MODELS = {
    "model.onnx": CLASSIFIER,
    "models/first.onnx": CLASSIFIER,
    "models/second.onnx": PATCHES,
    "unet.onnx": PATCHES,
    "reader.onnx": "g (float[?, 3, ?, ?] x) => (y) { y = Relu(x) }",
    "decoder.onnx": """g (float[batch, past] cache, float[batch, seq] x, bool[1] use_cache_branch) => (y) {
        y = Concat <axis = 1> (cache, x) }""",
    "language.onnx": """g (int64[b, n] input_ids, int64[b, total] attention_mask, float[b, past, 1] cache)
        => (logits, longer) <int64[1] last = {2}> { ids = Cast <to = 1> (input_ids)
        logits = Unsqueeze(ids, last) longer = Concat <axis = 1> (cache, logits) }""",
    "voice.onnx": """g (float[b, 576] input, float[b, 576] state) => (output, next_state) {
        next_state = Add(input, state) output = Sigmoid(next_state) }""",
    "vocoder.onnx": "g (float[batch, 4, frames] x) => (y) { y = MaxPool <kernel_shape = [3]> (x) }",
    "mnist.onnx": "g (float[1, 1, 1, 3] Input3) => (scores) { scores = Flatten(Input3) }",
    "bert.onnx": "g (int64[1, n] input_ids, int64[1, n] attention_mask) => (y) { y = Mul(input_ids, attention_mask) }",
    "minilm.onnx": """g (int64[batch_size, sequence_length] input_ids,
        int64[batch_size, sequence_length] attention_mask, int64[batch_size, sequence_length] token_type_ids)
        => (last_hidden_state) {
        masked = Mul(input_ids, attention_mask) last_hidden_state = Add(masked, token_type_ids) }""",
}


@pytest.fixture
def folder(tmp_path):
    """A working directory with the examples, and a small stand-in for each file of the reader's that a page names."""
    for name in ("examples", "config"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "models").mkdir()
    for name, text in MODELS.items():
        onnx.save(parse_model(text), tmp_path / name)
    for name in ("data", "test_data", "test_data_set_0"):
        (tmp_path / name).mkdir()
        onnx.save_tensor(numpy_helper.from_array(np.ones((1, 3, 2, 4), np.float32)), tmp_path / name / "input_0.pb")
    for name in ("cat.jpg", "cat.png", "seven.jpg"):
        Image.new("RGB", (4, 2), "grey").save(tmp_path / name)
    (tmp_path / "labels.txt").write_text("cat\ncow\ndog\n")
    shutil.copy(fixture_plugin("wrong_rewrite"), tmp_path / "libmy_ops.so")
    for name in ("operator.yaml", "scaled_linear.cl", "scaled_linear.wgsl"):
        shutil.copy(ROOT / "examples/scaled_linear" / name, tmp_path)
    return tmp_path
