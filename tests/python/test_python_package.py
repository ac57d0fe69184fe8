"""The package as a user meets it: imported with others, installed from a wheel, and in its example."""

import importlib.util
import itertools
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from command import BUILD, ROOT, run_program
from sample_models import FIVE_ANALYSES, SCALED_LINEAR
from text_model import parse_model

WITH_THE_OTHERS = """
model = onnx.shape_inference.infer_shapes(onnxray.infer_shapes(onnx.load(sys.argv[1])))
inputs = {"X": numpy.ones((3, 4), numpy.float32)}
theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]
print((onnxray.Session(model).run(inputs)["Z"] == theirs).all())
"""

WITH_DAEMONS = """
import onnxray, sys, threading
session, running = onnxray.Session(sys.argv[1]), threading.Event()
def serve():
    while session.run({"X": [[1, 2, 3, 4]] * 3}):
        running.set()
for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
running.wait()
print("done")
"""

AS_INSTALLED = """
import sys, onnxray
relu, linear = sys.argv[1:]
print(onnxray.analyze(relu).values["Y"].type)
for backend in ("cpu", "opencl"):
    print(onnxray.Session.from_path(relu, backend=backend).run({"X": [-1, 2]})["Y"].tolist())
registry = onnxray.Registry()
registry.add_operator("com.example", "ScaledLinear",
                      shape=lambda node: node.set_output(0, "float", [node.input(0).shape[0], node.input(1).shape[1]]))
print(onnxray.analyze(linear, registry=registry).values["Y"].type)
print(all(sys.prefix in line for line in open("/proc/self/maps") if "libonnxray" in line))
"""


def run_script(text, **options):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    return run_program(sys.executable, "-c", text, FIVE_ANALYSES, env=environment, **options)


@pytest.mark.parametrize("order", [*itertools.permutations(["onnx", "onnxruntime", "onnxray"])], ids=",".join)
def test_any_import_order(order):
    assert run_script(f"import {', '.join(order)}, numpy, sys{WITH_THE_OTHERS}") == "True\n"


def test_python_ends_cleanly_while_daemon_threads_run():
    assert run_script(WITH_DAEMONS) == "done\n"


def test_no_library_is_sought_in_the_working_directory(tmp_path):
    for name in ["libonnxray.so.2", "libstdc++.so.6", "libfmt.so.9", "libgomp.so.1", "libOpenCL.so.1"]:
        (tmp_path / name).write_text("no library")
    script = "import onnxray, sys; print([onnxray.check(sys.argv[1], backend=name) for name in ('cpu', 'opencl')])"
    assert run_script(script, cwd=tmp_path) == "[[], []]\n"


def test_the_stub_has_all_that_is_compiled():
    from onnxray import _core

    stub = {}
    exec("from __future__ import annotations\n" + stub_text(), stub)
    for name, compiled in vars(_core).items():
        if not name.startswith("_"):
            assert name in stub or name in stub["__annotations__"]
        if isinstance(compiled, type):
            assert public(vars(compiled)) == public([*vars(stub[name]), *stub[name].__annotations__]), name


def stub_text():
    text = (ROOT / "python/onnxray/_core.pyi").read_text()
    return text.replace("from ._types", "from onnxray").replace("int | Dim", "int")


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_example_embeds_sentences(capsys):
    try:
        example = runpy.run_path(str(ROOT / "examples/embed_sentences/embed.py"))
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")
    same, related, unrelated = (float(line.split()[0]) for line in capsys.readouterr().out.splitlines())
    assert same == 1 and related > unrelated + 0.3
    peer = onnxruntime.InferenceSession(hf_hub_download(example["REPOSITORY"], "onnx/model.onnx"))
    ids = example["ids"]
    (expected,) = peer.run(None, {"input_ids": ids, "attention_mask": example["mask"], "token_type_ids": 0 * ids})
    np.testing.assert_allclose(example["outputs"]["last_hidden_state"], expected, atol=1e-4)


def install(folder, *words):
    """Makes a virtual environment that has NumPy and what pip installs from `words`, and gives its bin folder."""
    run_program(sys.executable, "-m", "venv", "--without-pip", folder)
    run_program(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", *words)
    (packages,) = folder.glob("lib/python*/site-packages")
    for part in Path(importlib.util.find_spec("numpy").origin).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    return folder / "bin"


def check_installation(programs, folder):
    onnx.save(parse_model("g (float[n] X) => (Y) { Y = Relu(X) }"), folder / "relu.onnx")
    printed = run_program(programs / "python", "-I", "-c", AS_INSTALLED, "relu.onnx", SCALED_LINEAR, cwd=folder)
    assert printed.splitlines() == ["float[n]", "[0.0, 2.0]", "[0.0, 2.0]", "float[N, 3]", "True"]
    assert "1 of 1 values exact" in run_program(programs / "onnxray", "analyze", "relu.onnx", cwd=folder)
    assert subprocess.run([programs / "python", "-m", "onnxray", "nonsense"], capture_output=True).returncode == 2
    (package,) = programs.parent.glob("lib/python*/site-packages/onnxray")
    assert (package / "py.typed").is_file() and (package / "_core.pyi").is_file()
    assert [file.name for file in package.glob("lib/libonnxray.so*")] == [os.readlink(BUILD / "lib/libonnxray.so")]


def test_a_wheel_of_this_build(tmp_path):
    settings = [f"cmake.source-dir={Path(__file__).with_name('prebuilt')}", f"cmake.define.BUILT={BUILD}"]
    options = [f"--config-settings={item}" for item in settings]  # Debian 12's pip has no -C
    words = ["wheel", "--no-build-isolation", "--no-deps", "-w", tmp_path, *options, ROOT]
    run_program(sys.executable, "-m", "pip", *words)
    (wheel,) = tmp_path.glob("onnxray-*.whl")
    check_installation(install(tmp_path / "venv", wheel), tmp_path)


@pytest.mark.skipif(not os.environ.get("ONNXRAY_SLOW_TESTS"), reason="builds everything again; set ONNXRAY_SLOW_TESTS")
def test_pip_installs_from_git(tmp_path):
    check_installation(install(tmp_path / "venv", f"git+{ROOT.as_uri()}"), tmp_path)
