"""Full disks, closed pipes, signals, and what lies in the working directory."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper

from command import ONNXRAY, fixture_plugin, onnxray, refusal
from sample_models import FIVE_ANALYSES
from text_model import parse_model


@pytest.mark.parametrize("words", [["analyze"], ["info"], ["plan", "--json"], ["run"]], ids=" ".join)
def test_a_full_or_closed_standard_output(words):
    def ending(output):
        done = subprocess.run([ONNXRAY, *words, FIVE_ANALYSES], stdout=output, stderr=subprocess.PIPE, text=True)
        return done.returncode, done.stderr.partition("error: ")[2]

    with open("/dev/full", "w") as full:
        assert ending(full) == (1, "cannot write to standard output: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(writer) == (0, "")
    os.close(writer)


@pytest.mark.parametrize("command", ["analyze", "prepare", "report"])
def test_a_full_device_as_the_output_is_named(command):
    assert "/dev/full: cannot write the file: No space left" in refusal(command, FIVE_ANALYSES, "-o", "/dev/full")


def start(*words):
    """Starts the command as a terminal does. A shell's background job would pass on that it ignores Ctrl-C."""
    return subprocess.Popen(
        [ONNXRAY, *words], stdout=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )


def is_writing_in(process, folder):
    try:
        return any(f"{folder}/#" in os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir())
    except OSError:
        return False


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_while_the_model_is_replaced_leaves_it_whole(model_file, tmp_path, number):
    model = parse_model("g (float[1] x) => (y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(8 << 20, np.float32), "w"))
    path = model_file(model)
    before = path.read_bytes()
    for _ in range(20):
        with start("analyze", path, "-o", path) as process:
            while process.poll() is None and not is_writing_in(process, tmp_path):
                time.sleep(0.001)
            process.send_signal(number)
        if path.stat().st_size == len(before):
            assert process.returncode == -number
            assert path.read_bytes() == before
            return
        onnxray("info", path)  # the signal came too late
        path.write_bytes(before)
    pytest.skip("this file system has no nameless files, or each write ended before the signal")


def test_ctrl_c_ends_an_endless_run(model_file, tmp_path):
    path = model_file("""g () => (y) <bool yes = {1}, float x = {1}> {
        y = Loop <body = b (int64 i, bool c, float s) => (c, r) { r = Neg(s) }> (, yes, x) }""")
    with start("run", path, "--backend", "reference", "--outputs", tmp_path / "out") as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(20)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [path]


def test_no_library_is_sought_in_the_working_directory(tmp_path):
    for name in [
        "libstdc++.so.6",
        "libfmt.so.9",
        "libre2.so.9",
        "libyaml-cpp.so.0.7",
        "libOpenCL.so.1",
        "libgomp.so.1",
    ]:
        (tmp_path / name).write_text("no library")
    shutil.copy(fixture_plugin("unruly"), tmp_path)
    expected = onnxray("plugins")
    found = onnxray("plugins", cwd=tmp_path)
    assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)


def test_a_model_names_no_plugin(model_file, tmp_path):
    model = parse_model("g (float[2] x) => (y) { y = some.Op(x) }")
    library = shutil.copy(fixture_plugin("mismatched"), tmp_path)
    model.graph.node[0].domain = model.opset_import[1].domain = model.producer_name = str(library)
    model.metadata_props.add(key="onnxray.plugins", value=str(library))
    loads = onnxray("analyze", model_file(model), env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "libonnxray_ops_onnx" in loads
    assert f"file={library}" not in loads
