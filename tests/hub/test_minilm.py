"""A trained model from the model hub, as its publisher exported it."""

import numpy as np
import onnx
import onnxruntime
import pytest

from claims import judge, observe
from command import onnxray
from hub_files import MINILM, download_or_skip


@pytest.fixture(scope="module")
def original():
    return download_or_skip(*MINILM)


@pytest.fixture(scope="module")
def annotated_path(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("minilm") / "annotated.onnx"
    assert onnxray("analyze", original, "-o", path).stderr == ""
    return path


def tokens(batch, length):
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def test_every_value_is_exact(original, annotated_path):
    runs = observe(onnx.load(original), [tokens(1, 1), tokens(3, 17)])
    verdicts = judge(onnx.load(annotated_path), runs)
    assert verdicts and {name: verdict for name, verdict in verdicts.items() if verdict != "exact"} == {}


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
