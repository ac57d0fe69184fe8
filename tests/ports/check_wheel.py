"""A wheel, installed in a root that has only glibc 2.28 and Python."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from port import COMMAND, PREFIX, RUNNER

from command import ROOT, run_program

BARE_ROOT = Path(os.environ["PORT_ROOT"])
SCRIPT = """import onnxray
print(onnxray.analyze("model.onnx").values["Z"].shape)
print(onnxray.Session.from_path("model.onnx").run({"X": [[100, 0, 0, -100]] * 3})["Z"][0, 3])
try:
    onnxray.analyze("absent.onnx")
except onnxray.Error as error:
    print(error)"""


def inside(program, *words):
    shutil.copy(ROOT / "examples/five_analyses/model.onnx", BARE_ROOT)
    if RUNNER == "env":
        start = ["unshare", "--map-root-user", f"--root={BARE_ROOT}", "/" / program.relative_to(BARE_ROOT)]
    else:
        start = [RUNNER, "-L", BARE_ROOT, program]
    # Without /proc, the loader cannot tell where a program lies.
    environment = {"PATH": os.environ["PATH"], "LD_ORIGIN_PATH": f"/{program.parent.relative_to(BARE_ROOT)}"}
    return subprocess.run([*start, *words], capture_output=True, text=True, cwd=BARE_ROOT, env=environment)


def test_python_analyzes_and_runs():
    done = inside(BARE_ROOT / "python/bin/python3.12", "-c", SCRIPT)
    assert done.stdout.splitlines() == [
        "(3, 4)",
        "0.0",
        "absent.onnx: cannot open the file: No such file or directory",
    ], done.stderr


def test_the_command_analyzes_and_runs():
    assert "6 of 6 values exact" in inside(COMMAND, "analyze", "model.onnx").stdout
    done = inside(COMMAND, "run", "model.onnx", "--seed", "1", "--threads", "2", "--compare", "reference")
    assert done.returncode == 0, done.stderr


def test_only_opencl_misses_its_loader():
    assert inside(COMMAND, "plugins").stderr == ""
    done = inside(COMMAND, "run", "model.onnx", "--seed", "1", "--backend", "opencl")
    assert done.returncode == 1 and "libOpenCL.so.1 cannot be loaded" in done.stderr


@pytest.mark.parametrize(
    "file", [COMMAND, *sorted(PREFIX.parent.glob("onnxray*/**/*.so*"))], ids=lambda file: file.name
)
def test_no_library_is_sought_in_a_folder_of_the_build_machine(file):
    paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run_program("readelf", "--dynamic", file))
    assert [folder for path in paths for folder in path.split(":") if not folder.startswith("$ORIGIN")] == []
