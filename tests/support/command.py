"""Runs the onnxray command, whose path is in the environment variable ONNXRAY."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
ONNXRAY = Path(os.environ.get("ONNXRAY", ROOT / "build/bin/onnxray")).resolve()
BUILD = ONNXRAY.parents[1]
# It is built only where ONNX Runtime's header is installed.
ONNXRUNTIME_PLUGIN = BUILD / "lib/onnxray/plugins/libonnxray_onnxruntime.so"
# Such a build is slow, and reserves more addresses than a cap on memory allows.
SANITIZED = "ONNXRAY_SANITIZED" in os.environ
PATIENCE = 600 if SANITIZED else 120


def fixture_plugin(name: str) -> Path:
    """The library that is built from a file fixtures/NAME_plugin.cpp."""
    return BUILD / f"tests/plugins/lib{name}_plugin.so"


def onnxray(
    *words: object, status: int | None = 0, program: Path = ONNXRAY, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs the command and checks its exit status, unless `status` is None. `options` go to subprocess.run."""
    done = subprocess.run([str(program), *map(str, words)], capture_output=True, text=True, timeout=PATIENCE, **options)
    assert status is None or done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
    return done


def onnxray_json(*words: object) -> Any:
    """What the command prints with --json."""
    return json.loads(onnxray(*words, "--json").stdout)


def first_output(*words: object) -> Any:
    """The elements of the first output of `run`."""
    return onnxray_json("run", *words)["outputs"][0]["data"]


def refusal(*words: object) -> str:
    """The message with which the command refuses."""
    message = onnxray(*words, status=1).stderr
    assert "error: " in message
    return message


def run_program(*words: object, **options: Any) -> str:
    """The output of another program, which must succeed."""
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)
