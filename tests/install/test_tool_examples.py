"""The examples of opkit and of the tools, each built on its own against an installed tree."""

import subprocess

import numpy as np
import onnxruntime
import pytest

from command import ROOT, onnxray, run_program
from text_model import parse_model


def built(name, prefix):
    folder = prefix.parent / name
    run_program("cmake", "-S", ROOT / "examples" / name, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run_program("cmake", "--build", folder)
    return folder


@pytest.fixture(scope="module")
def with_opkit_ops(prefix):
    library = built("opkit", prefix) / "libopkit_ops.so"
    return lambda *words: onnxray(*words, "--plugin", library, program=prefix / "bin/onnxray").stdout


WINDOW = "<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 1], dilations = [1, 2], ceil_mode = 1>"


@pytest.mark.parametrize(
    ("ours", "standard"),
    [
        ("y = com.example.Gate(x, g)", "a = Gelu(g) y = Mul(x, a)"),
        (f"y = com.example.MinPool {WINDOW} (x)", f"a = Neg(x) b = MaxPool {WINDOW} (a) y = Neg(b)"),
    ],
)
def test_opkit_operators_equal_standard_ones(ours, standard, with_opkit_ops, model_file, tmp_path):
    graph = "g (float[n, 1, h, w] x, float[3, 1, 1] g) => (y) {{ {} }}".format
    random = np.random.default_rng(0)
    feeds = {"x": random.normal(size=(2, 1, 6, 7)).astype("f"), "g": random.normal(size=(3, 1, 1)).astype("f")}
    np.savez(tmp_path / "data.npz", **feeds)
    path = model_file(graph(ours))
    with_opkit_ops("run", path, "-i", tmp_path / "data.npz", "--outputs", tmp_path, "--format", "npy")
    (expected,) = onnxruntime.InferenceSession(parse_model(graph(standard)).SerializeToString()).run(None, feeds)
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-6, strict=True)
    assert "all hold" in with_opkit_ops("verify", path)


def test_check_model(prefix, model_file):
    program = built("check_model", prefix) / "check_model"
    graph = "g (float[n, 2] x) => (y) <{}> {{ t = Transpose(x) y = Relu(t) }}".format
    assert run_program(program, model_file(graph("float[2, n] t")), "1,2,3,4,5,6").splitlines() == [
        "the backends agree",
        "x: float[n, 2]",
        "t: float[2, n]",
        "y: float[2, n]",
    ]
    done = subprocess.run([program, model_file(graph("float[n, 2] t")), "1,2,3,4,5,6"], capture_output=True, text=True)
    assert done.returncode == 1 and 'says that "t" is float[n, 2], but it is float[2, 3]' in done.stdout
