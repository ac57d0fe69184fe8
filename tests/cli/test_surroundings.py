"""Full disks, closed pipes, signals, and what lies in the working directory."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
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


def with_a_full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (30, 30))


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("analyze -o out", "out"),
        ("analyze -o model.onnx", "model.onnx"),
        ("analyze --format dot -o out", "out"),
        ("prepare -o model.onnx", "model.onnx"),
        ("report -o out", "out"),
        ("run --backend reference --trace out", "out"),
        *(
            (f"run --backend reference --outputs . --format {kind}", f"output_0.{kind}")
            for kind in ("pb", "npy", "json")
        ),
    ],
)
def test_a_failed_write_leaves_what_was_there(tmp_path, words, name):
    (tmp_path / name).write_text("earlier")
    shutil.copy(FIVE_ANALYSES, tmp_path / "model.onnx")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    done = onnxray(*words.split(), "model.onnx", status=1, cwd=tmp_path, preexec_fn=with_a_full_disk)
    assert f"{name}: cannot write the file" in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("words", ["analyze --format dot -o", "report -o", "run --trace"])
def test_only_a_model_replaces_the_model(tmp_path, words):
    path = shutil.copy(FIVE_ANALYSES, tmp_path / "model")
    assert "names a model" in onnxray(*words.split(), "./model", path, status=2, cwd=tmp_path).stderr
    assert path.read_bytes() == FIVE_ANALYSES.read_bytes()


@pytest.mark.parametrize("command", ["analyze", "prepare", "report"])
def test_a_file_on_standard_output_has_no_summary_in_it(tmp_path, command):
    onnxray(command, FIVE_ANALYSES, "-o", tmp_path / "out")
    piped = subprocess.check_output([ONNXRAY, command, FIVE_ANALYSES, "-o", "/dev/stdout"])
    assert piped == (tmp_path / "out").read_bytes()


def test_further_models_are_left_once_the_pipe_is_closed():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([ONNXRAY, "analyze", FIVE_ANALYSES, "absent.onnx"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_paths_with_spaces_accents_and_signs(tmp_path):
    folder = tmp_path / "año 1" / "lr=0.1, [b]"
    folder.mkdir(parents=True)
    model = parse_model("g (float[2] x) => (y) { y = Add(x, w) }", w=np.float32([10, 20]))
    onnx.save(model, folder / "é.onnx", save_as_external_data=True, location="größe 1.bin", size_threshold=0)
    (folder / "é.yaml").write_text("passes: [shape]")
    (folder / "é.json").write_text("[1, 2]")
    moved = folder.parent / "ü 2.onnx"
    onnxray("analyze", folder / "é.onnx", "-o", moved, "--pipeline", folder / "é.yaml")
    onnxray("run", moved, "-i", folder / "é.json", "--outputs", folder / "ü 3", "--format", "npy")
    assert np.load(folder / "ü 3/output_0.npy").tolist() == [11, 22]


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
    model = parse_model("g (float[1] x) => (y) { y = Add(x, w) }", w=np.ones(8 << 20, np.float32))
    path = model_file(model)
    before = path.read_bytes()
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no nameless files")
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
    pytest.fail("the model was never seen being written to a nameless file")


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


def test_mapped_data_that_is_cut_short_during_a_run_gives_an_error(tmp_path):
    model = parse_model("""g (float[100000] x) => (y) <bool yes = {1}> {
        y = Loop <body = b (int64 i, bool c, float[100000] s) => (c, r) { r = Add(s, w) }> (, yes, x) }""")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(100_000, np.float32), "w"))
    path = tmp_path / "weights.bin"
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location=path.name)
    words = [ONNXRAY, "run", tmp_path / "m.onnx", "--backend", "reference", "--map-files"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and str(path) not in Path(f"/proc/{process.pid}/maps").read_text():
                time.sleep(0.01)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            os.truncate(path, 0)
            message = process.communicate(timeout=20)[1]
        finally:
            process.kill()
    assert process.returncode == 1
    assert "cut short" in message or "overwritten" in message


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


@pytest.mark.parametrize("entry", ["", ".", "bin/.."])
def test_graphviz_is_not_sought_in_the_working_directory(tmp_path, entry):
    (tmp_path / "bin").mkdir()
    (tmp_path / "dot").write_text("#!/bin/sh\necho the wrong program\n")
    (tmp_path / "dot").chmod(0o755)
    environment = os.environ | {"PATH": f"{entry}:{os.environ['PATH']}"}
    assert "<svg" in onnxray("analyze", FIVE_ANALYSES, "--format", "svg", cwd=tmp_path, env=environment).stdout


def test_a_model_names_no_plugin(model_file, tmp_path):
    model = parse_model("g (float[2] x) => (y) { y = some.Op(x) }")
    library = shutil.copy(fixture_plugin("mismatched"), tmp_path)
    model.graph.node[0].domain = model.opset_import[1].domain = model.producer_name = str(library)
    model.metadata_props.add(key="onnxray.plugins", value=str(library))
    loads = onnxray("analyze", model_file(model), env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "libonnxray_ops_onnx" in loads
    assert f"file={library}" not in loads
