"""What must work in each released tree. Expected values are NumPy's, Pillow's and ONNX Runtime's."""

import io
import json
import os
import wave

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from port import COMPILER, IS_WINDOWS, PREFIX, onnxray, start

from command import ROOT, run_program
from text_model import parse_model

EXAMPLE = ROOT / "examples/scaled_linear"


def first_output(*words):
    output = json.loads(onnxray("run", *words, "--json").stdout)["outputs"][0]
    return np.array(output["data"]).reshape(output["shape"])


def test_a_plugin_and_a_host_built_by_the_systems_compiler(tmp_path):
    system = ["-DCMAKE_SYSTEM_NAME=Windows"] if IS_WINDOWS else []
    settings = [f"-DCMAKE_CXX_COMPILER={COMPILER}", f"-DCMAKE_PREFIX_PATH={PREFIX}", *system]
    run_program("cmake", "-S", EXAMPLE, "-B", tmp_path, *settings)
    run_program("cmake", "--build", tmp_path)
    plugin = tmp_path / "libscaled_linear.so"  # on Windows, this stands for the DLL
    model = EXAMPLE / "model.onnx"
    assert json.loads(onnxray("analyze", model, "--plugin", plugin, "--json").stdout)["values"]["Y"]["shape"] == [
        "N",
        3,
    ]
    onnxray("verify", model, "--plugin", plugin)
    host = tmp_path / ("scaled_linear_host.exe" if IS_WINDOWS else "scaled_linear_host")
    environment = {**os.environ, "WINEPATH": str(PREFIX / "bin")}
    assert b"Y = 22 44 66" in start(host, plugin, model, env=environment).stdout
    # An error crosses from the library into a program with a C++ runtime of its own.
    assert b"absent.onnx: cannot open" in start(host, plugin, "absent.onnx", status=1, env=environment).stderr


def test_a_file_that_is_no_plugin_is_named(tmp_path):
    plugin = next(PREFIX.glob("lib/onnxray/plugins/*shape.*"))
    cut = tmp_path / f"libcut{plugin.suffix}"
    cut.write_bytes(plugin.read_bytes()[:2000])
    assert f"{cut.name}: cannot load the plugin" in onnxray("plugins", "--plugin", cut, status=1).stderr.decode()


def test_every_plugin_loads():
    done = onnxray("plugins", "--json")
    assert done.stderr == b""
    assert {backend["name"] for backend in json.loads(done.stdout)["backends"]} == {"cpu", "opencl", "reference"}


def test_tables_archives_and_sounds(model_file, tmp_path):
    model = model_file("g (float[n] x) => (y) { y = Neg(x) }")
    samples = np.array([0, 8192, -16384], np.int16)
    numbers = (samples / 32768).astype(np.float32)
    np.savez_compressed(tmp_path / "x.npz", x=numbers)
    np.savetxt(tmp_path / "x.csv", numbers)
    with wave.open(str(tmp_path / "x.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(samples.tobytes())
    for name in ["x.npz", "x.csv", "x.wav"]:
        assert first_output(model, "-i", f"x={tmp_path / name}", "--sample-rate", 16000).tolist() == (-numbers).tolist()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF", "JPEG2000"])
def test_image_decoder(model_file, tmp_path, kind):
    file = io.BytesIO()
    pixels = np.random.default_rng(1).integers(0, 256, (5, 7, 3), np.uint8)
    Image.fromarray(pixels).save(file, kind, lossless=True, compression="tiff_adobe_deflate")
    np.save(tmp_path / "x.npy", np.frombuffer(file.getvalue(), np.uint8))
    decoded = first_output(model_file("g (uint8[n] x) => (y) { y = ImageDecoder(x) }"), "-i", f"x={tmp_path / 'x.npy'}")
    np.testing.assert_array_equal(decoded, Image.open(file))


def test_case_follows_unicode(model_file, tmp_path):
    model = model_file('g (string[n] x) => (y) { y = StringNormalizer <case_change_action = "UPPER"> (x) }')
    words = ["étude", "привет", "αβγ", "𐐨"]
    (tmp_path / "x.json").write_text(json.dumps(words))
    assert first_output(model, "-i", f"x={tmp_path / 'x.json'}").tolist() == [word.upper() for word in words]


def test_products_of_bytes_are_exact(model_file, tmp_path):
    random = np.random.default_rng(2)
    x, w = random.integers(0, 256, (13, 70), np.uint8), random.integers(-128, 128, (70, 37), np.int8)
    model = parse_model("g (uint8[13, 70] x) => (y) { y = MatMulInteger(x, w) }", w=w)
    np.save(tmp_path / "x.npy", x)
    product = first_output(model_file(model), "-i", f"x={tmp_path / 'x.npy'}")
    np.testing.assert_array_equal(product, x.astype(int) @ w.astype(int))


def test_a_prepared_model_gives_the_originals_outputs(tmp_path):
    model = ROOT / "examples/five_analyses/model.onnx"
    onnxray("prepare", model, "-o", tmp_path / "out.onnx")
    feed = {"X": np.linspace(-9, 9, 12, dtype=np.float32).reshape(3, 4)}
    expected, got = (onnxruntime.InferenceSession(path).run(None, feed) for path in (model, tmp_path / "out.onnx"))
    np.testing.assert_array_equal(got, expected)
