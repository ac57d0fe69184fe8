"""A trained model from the model hub, as its publisher exported it."""

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from command import onnxray
from text_model import shapes


@pytest.fixture(scope="module")
def original():
    try:
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")


@pytest.fixture(scope="module")
def annotated_path(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("minilm") / "annotated.onnx"
    assert onnxray("analyze", original, "-o", path).stderr == ""
    return path


def tokens(batch, length):
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def test_every_value_is_exact(original, annotated_path):
    claimed = shapes(onnx.load(annotated_path))
    model = onnx.load(original)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for batch, length in [(1, 1), (3, 17)]:
        sizes = {"batch_size": batch, "sequence_length": length}
        for name, array in zip(names, session.run(names, tokens(batch, length)), strict=True):
            assert tuple(eval(str(dim), {}, sizes) for dim in claimed[name]) == array.shape, name


def test_the_annotated_model_is_valid_and_gives_the_same_outputs(original, annotated_path):
    onnx.checker.check_model(annotated_path, full_check=True)
    before, after = (onnxruntime.InferenceSession(path).run(None, tokens(2, 9)) for path in (original, annotated_path))
    np.testing.assert_allclose(after[0], before[0], atol=1e-5)


def test_a_run_matches_onnx_runtime(original, tmp_path):
    inputs = tokens(2, 5)
    for name, array in inputs.items():
        np.save(tmp_path / f"{name}.npy", array)
    words = [word for name in inputs for word in ("-i", f"{name}={tmp_path}/{name}.npy")]
    onnxray("run", original, *words, "--outputs", tmp_path, "--format", "npy")
    expected = onnxruntime.InferenceSession(original).run(None, inputs)[0]
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-4)
